#include "rtexec/techniques/ahead/ahead_executor.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/fail.hpp"
#include "rtexec/step/timing/floors.hpp"
#include "rtexec/step/timing/published.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "rtexec/techniques/ahead/gate_text.hpp"
#include "rtexec/techniques/launching_executor.hpp"
#include "rtexec/techniques/mailbox.hpp"

namespace tactus::rtexec {
namespace {

using device::Progress;
using device::Status;
using namespace std::chrono_literals;

/// Others' device-wide waits last until the gate ends, so it polls no longer than a step can be
/// expected to take to come.
Nanoseconds gate_timeout(const LoopDescription& loop) {
  return loop.period.count() > 0 ? std::clamp<Nanoseconds>(2 * loop.period, 10ms, 500ms) : 100ms;
}

/// The ports of one direction.
struct PortGroups {
  std::vector<std::size_t> in_mailbox;
  /// These are copied by a kernel of their own.
  std::vector<std::size_t> copied;
};

PortGroups sort_ports(const LoopDescription& loop, const std::vector<std::size_t>& ports) {
  constexpr std::size_t word_bytes = sizeof(std::uint32_t);
  // One work-group has an item for each word.
  std::size_t room = 512 * word_bytes;
  PortGroups groups;
  for (const std::size_t port : ports) {
    const BufferDescription& buffer = loop.buffers[port];
    const auto address = reinterpret_cast<std::uintptr_t>(buffer.memory.device);
    const bool is_padded = buffer.memory.host == nullptr && address == 0;
    const bool has_whole_words = is_padded || (data_bytes(buffer) | address) % word_bytes == 0;
    const bool fits = has_whole_words && padded_bytes(buffer) <= room;
    room -= fits ? padded_bytes(buffer) : 0;
    (fits ? groups.in_mailbox : groups.copied).push_back(port);
  }
  return groups;
}

class AheadExecutor final : public LaunchingExecutor {
 public:
  AheadExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                double polls_per_second)
      : LaunchingExecutor(device, loop, std::move(kernels), device::MemoryKind::pinned),
        device_(device),
        loop_(loop),
        inputs_(sort_ports(loop, step_.uploads())),
        outputs_(sort_ports(loop, step_.downloads())),
        layout_(lay_out_mailbox(loop, inputs_.in_mailbox, outputs_.in_mailbox)),
        memory_(device, std::max(layout_.words, fewest_timed_words)) {
    const std::unique_ptr<device::Recording> work = step_.record();
    move_to_nearest_page(device, polls_per_second, memory_);
    build_graph(*work);
  }

  ~AheadExecutor() override {
    stop();
  }

  void start() override {
    mailbox_.attach(layout_, memory_.words(), *this);
    cancellations_word().store(cancellations_);
    // Another thread has warmed the loop up, and a driver sets itself up for each at its first
    // call.
    device::check(queue().finish());
    is_running_ = true;
  }

  void stop() noexcept override {
    if (!std::exchange(is_running_, false)) {
      return;
    }
    if (is_in_step_) {
      static_cast<void>(await(device::never));
    }
    mailbox_.post_stop();
    static_cast<void>(queue().finish());
    cancellations_ = cancellations_word().load();
    pending_ = 0;
    is_release_announced_ = false;
  }

  Nanoseconds lead() const noexcept override {
    return 1ms;
  }

  void launch_ahead() noexcept override {
    is_release_announced_ = true;
    failure_ = keep_pending(1);
  }

  // Where releases are not announced, the next graph is launched now, while this step runs. The
  // inputs go first: another thread may hold the driver's lock until the gate that is polling has
  // ended.
  Status submit() noexcept override {
    std::atomic_thread_fence(std::memory_order_release);
    mailbox_.post();
    silent_since_ = device::never;
    failure_ = keep_pending(std::exchange(is_release_announced_, false) ? 1 : 2);
    is_in_step_ = failure_.ok();
    return failure_;
  }

  Progress await(Nanoseconds until) noexcept override {
    while (!mailbox_.collect(looks_before(until))) {
      const Nanoseconds now = monotonic_now();
      silent_since_ = std::min(silent_since_, now);
      failure_ = keep_pending(1);
      if (failure_.ok() && now - silent_since_ > suspicious_silence) {
        failure_ = queue().await(now).status;
      }
      if (!failure_.ok() || now >= until) {
        return {failure_};
      }
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    --pending_;
    is_in_step_ = false;
    return {.is_done = true};
  }

  std::optional<Nanoseconds> device_time() noexcept override {
    if (!is_timed(loop_)) {
      return std::nullopt;
    }
    return Nanoseconds(static_cast<std::int64_t>(mailbox_.ticks()));
  }

  std::uint64_t restarts() const noexcept override {
    return restarts_.get();
  }

 private:
  template <typename Record>
  device::Buffer& put_on_device(std::span<const Record> records) {
    tables_.push_back(device_.allocate(records.size_bytes(), device::MemoryKind::device));
    device::check(queue().write(*tables_.back(), 0, std::as_bytes(records)));
    device::check(queue().finish());
    return *tables_.back();
  }

  device::Launch make_launch(device::Program& program, const char* name, device::Buffer& control,
                             const std::vector<Port>& ports) {
    std::vector<gate_text::Route> routes;
    for (const Port& port : ports) {
      auto* const first =
          port.buffer ? static_cast<std::byte*>(device_side(*port.buffer)) : nullptr;
      for (std::size_t word = 0; word < port.words; ++word) {
        routes.push_back({port.first_word + word, first + word * sizeof(std::uint32_t)});
      }
    }
    const std::uint32_t offset = memory_.offset();
    device::Kernel& kernel = *gate_kernels_.emplace_back(program.kernel(name));
    kernel.set_buffer(0, memory_.buffer());
    kernel.set_buffer(1, control);
    kernel.set_buffer(2, put_on_device<gate_text::Route>(routes));
    device::check(kernel.set_value(3, std::as_bytes(std::span(&offset, 1))));
    return {&kernel, {.global = {routes.size(), 1, 1}, .local = {routes.size(), 1, 1}}};
  }

  void build_graph(device::Recording& work) {
    gate_text::Control control{.timeout_ns =
                                   static_cast<std::uint64_t>(gate_timeout(loop_).count())};
    device::Buffer& on_device = put_on_device<gate_text::Control>({&control, 1});
    const auto program = device_.compile(std::string(gate_text::source), gate_options());
    device::Gate gate{
        .first = make_launch(*program, gate_text::gate, on_device, layout_.inputs),
        .last = make_launch(*program, gate_text::publish, on_device, layout_.outputs)};
    for (const std::size_t port : inputs_.copied) {
      gate.uploads.push_back(
          {&step_.workspace().buffer(port), step_.pinned(port), host_side(port).size()});
    }
    for (const std::size_t port : outputs_.copied) {
      gate.downloads.push_back(
          {step_.pinned(port), &step_.workspace().buffer(port), host_side(port).size()});
    }
    device::GatedRecording gated = queue().add_gate(work, gate);
    graph_ = std::move(gated.recording);
    control.node_count = gated.nodes.size();
    control.nodes = gated.nodes.empty() ? nullptr : put_on_device<void*>(gated.nodes).native();
    control.needs_fences =
        gated.touches_host || std::ranges::any_of(loop_.buffers, [&](const auto& buffer) {
          return is_reached_by_graph(loop_, buffer);
        });
    device::check(queue().write(on_device, 0, std::as_bytes(std::span(&control, 1))));
    device::check(queue().finish());
  }

  std::atomic_ref<std::uint64_t> cancellations_word() const noexcept {
    return std::atomic_ref(memory_.words()[MailboxLayout::cancellations_word]);
  }

  // Only the gate decides whether it takes a step or times out, so no step is lost or run twice.
  Status keep_pending(unsigned launches) noexcept {
    const auto cancellations = static_cast<std::uint32_t>(cancellations_word().load());
    const std::uint32_t timed_out = cancellations - std::exchange(cancellations_, cancellations);
    pending_ -= timed_out;
    restarts_.set(restarts_.get() + timed_out);
    Status status = failure_;
    for (; pending_ < launches && status.ok(); ++pending_) {
      status = queue().replay(*graph_);
    }
    return status;
  }

  device::Device& device_;
  const LoopDescription& loop_;
  PortGroups inputs_;
  PortGroups outputs_;
  MailboxLayout layout_;
  MailboxMemory memory_;
  Mailbox mailbox_;
  std::vector<std::unique_ptr<device::Buffer>> tables_;
  Kernels gate_kernels_;
  std::unique_ptr<device::Recording> graph_;

  /// Launches that have neither delivered a step nor been seen to be cancelled.
  unsigned pending_ = 0;
  std::uint32_t cancellations_ = 0;
  bool is_running_ = false;
  bool is_in_step_ = false;
  /// Whether `launch_ahead` has been called for the step that is due.
  bool is_release_announced_ = false;
  Nanoseconds silent_since_ = device::never;
  Status failure_;
  Published<std::uint64_t> restarts_;
};

}  // namespace

std::string gate_options() {
  return fmt::format("-DLAST_TAG={}u -DSTOP_TAG={}u -DCANCELLATIONS_WORD={}", last_tag, stop_tag,
                     MailboxLayout::cancellations_word);
}

std::unique_ptr<Executor> make_ahead_executor(device::Device& device, const LoopDescription& loop,
                                              Kernels kernels, double polls_per_second) {
  return std::make_unique<AheadExecutor>(device, loop, std::move(kernels), polls_per_second);
}

}  // namespace tactus::rtexec
