#include "rtexec/techniques/resident/resident_executor.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/memory/placement.hpp"
#include "rtexec/step/timing/published.hpp"
#include "rtexec/step/work/trial.hpp"
#include "rtexec/techniques/resident/resident_source.hpp"

namespace tactus::rtexec {
namespace {

using device::Progress;
using device::Status;
using namespace std::chrono_literals;

/// After this long without an answer, the driver is asked whether the kernel is alive.
constexpr Nanoseconds suspicious_silence = 100ms;
/// How long a step without a deadline may take before the device counts as lost.
constexpr Nanoseconds stall_limit = 30s;

ResidentLimits limits_of(const device::DeviceInfo& device) {
  constexpr std::size_t most_local_bytes = 16 * kib;
  const bool is_nvidia = device.platform.find("CUDA") != std::string::npos;
  // A CPU runs a group's items in turn, and each further group would spin on a core of its own.
  return {.groups = is_nvidia ? device.compute_units : 1,
          .items = device.type == device::DeviceType::cpu ? 1U : 256U,
          .local_bytes = std::min<std::size_t>(most_local_bytes, device.local_memory_bytes / 2),
          .takes_ptx = is_nvidia};
}

// The next words come at about the same time as the first; fetching them now overlaps their misses.
void prefetch_after_first(std::span<const std::uint64_t> words) noexcept {
  constexpr std::size_t words_per_line = 8;
  const std::size_t end = std::min(words.size(), 8 * words_per_line);
  for (std::size_t index = words_per_line; index < end; index += words_per_line) {
    __builtin_prefetch(&words[index]);
  }
}

class ResidentExecutor final : public Executor {
 public:
  ResidentExecutor(device::Device& device, const LoopDescription& loop,
                   std::span<const KernelFacts> kernels, ResidentLimits limits,
                   double polls_per_second)
      : loop_(loop),
        source_(loop.source, loop.build_options),
        layout_(lay_out_resident(loop, source_, kernels, limits)),
        range_{.global = {layout_.groups * layout_.group_items, 1, 1},
               .local = {layout_.group_items, 1, 1}},
        mailbox_(device, layout_.mailbox.words),
        words_(mailbox_.words()),
        counter_(device.allocate(sizeof(std::uint32_t), device::MemoryKind::device)),
        workspace_(device, loop, device::MemoryKind::device) {
    const ResidentSource source = write_resident_source(loop, source_, kernels, layout_);
    try {
      kernel_ = device.compile(source.text, source.options)->kernel(ResidentSource::name);
    } catch (const Error& error) {
      fail("its kernels cannot be rewritten as functions, for {}", error.what());
    }
    if (layout_.group_items > kernel_->max_group_size()) {
      fail("its kernels together leave no room for work-groups of {} items", layout_.group_items);
    }
    bind(source, kernels, polls_per_second);
    // Some drivers find only at a launch that local memory is short.
    reset();
    start();
    stop();
    if (loop.warm_up_steps > 0) {
      mailbox_.move_to_nearest([&] { return time_steps(*this, loop, 300, 2ms).p50; });
    }
  }

  ~ResidentExecutor() override {
    stop();
  }

  std::span<std::byte> host_side(std::size_t buffer) override {
    return contents_[buffer];
  }

  void reset() override {
    reset_contents(loop_, contents_);
    workspace_.upload(contents_);
  }

  void start() override {
    const std::uint32_t offset = mailbox_.offset();
    device::check(
        kernel_->set_value(ResidentSource::offset_parameter, std::as_bytes(std::span(&offset, 1))));
    words_ = mailbox_.words();
    std::ranges::fill(words_, 0);
    restarts_.set(0);
    device::check(launch(tag_));
    // Otherwise the first step would pay for the launch.
    const Nanoseconds give_up = monotonic_now() + 2s;
    while (word(MailboxLayout::ready_word).load() == 0 && monotonic_now() < give_up) {
      std::this_thread::yield();
    }
  }

  void stop() noexcept override {
    for (const Port& port : layout_.mailbox.inputs) {
      post(port, stop_tag);
    }
    static_cast<void>(workspace_.queue().finish());
  }

  Status submit() noexcept override {
    for (const Port& port : layout_.mailbox.inputs) {
      post(port, tag_);
    }
    collected_ports_ = 0;
    collected_words_ = 0;
    silent_since_ = device::never;
    return {};
  }

  Progress await(Nanoseconds until) noexcept override {
    // Reading the clock takes as long as dozens of looks at a word that has not changed.
    const unsigned looks = until == device::never ? 4096 : 256;
    while (!collect(looks)) {
      const Nanoseconds now = monotonic_now();
      if (const Status status = look_after_kernel(now, until); !status.ok() || now >= until) {
        return {status};
      }
    }
    tag_ = tag_ == last_tag ? 1 : tag_ + 1;
    return {.is_done = true};
  }

  std::uint64_t restarts() const noexcept override {
    return restarts_.get();
  }

 private:
  void bind(const ResidentSource& source, std::span<const KernelFacts> kernels,
            double polls_per_second) {
    // With no step for this long the kernel leaves, so it never outlives a host that has died.
    const std::chrono::duration<double> idle_limit = std::max<Nanoseconds>(1s, 4 * loop_.period);
    const auto polls = static_cast<std::uint64_t>(polls_per_second * idle_limit.count());
    kernel_->set_buffer(ResidentSource::mailbox_parameter, mailbox_.buffer());
    kernel_->set_buffer(ResidentSource::counter_parameter, *counter_);
    device::check(
        kernel_->set_value(ResidentSource::polls_parameter, std::as_bytes(std::span(&polls, 1))));
    unsigned parameter = ResidentSource::first_buffer_parameter;
    for (std::size_t buffer = 0; buffer < loop_.buffers.size(); ++buffer) {
      kernel_->set_buffer(parameter++, workspace_.buffer(buffer));
    }
    for (const auto& [kernel, argument] : source.extras) {
      workspace_.bind(*kernel_, parameter++, loop_.kernels[kernel].arguments[argument],
                      kernels[kernel].parameters[argument]);
    }
  }

  std::atomic_ref<std::uint64_t> word(std::size_t index) const noexcept {
    return std::atomic_ref(words_[index]);
  }

  Status launch(std::uint32_t first_tag) noexcept {
    static constexpr std::array<std::byte, sizeof(std::uint32_t)> zero{};
    device::Queue& queue = workspace_.queue();
    word(MailboxLayout::exit_word).store(0);
    Status status = kernel_->set_value(ResidentSource::first_tag_parameter,
                                       std::as_bytes(std::span(&first_tag, 1)));
    if (status.ok() && layout_.groups > 1) {
      status = queue.write(*counter_, 0, zero);
    }
    queue.watch_next();
    status = status.ok() ? queue.launch(*kernel_, range_) : status;
    return status.ok() ? queue.flush() : status;
  }

  void post(const Port& port, std::uint32_t tag) noexcept {
    const bool has_data = port.buffer && tag != stop_tag;
    const std::byte* const data = has_data ? contents_[*port.buffer].data() : nullptr;
    std::uint64_t* const words = &words_[port.first_word];
    for (std::size_t index = 0, count = port.words; index < count; ++index) {
      std::uint32_t payload = 0;
      if (data != nullptr) {
        std::memcpy(&payload, data + index * sizeof payload, sizeof payload);
      }
      std::atomic_ref(words[index])
          .store(std::uint64_t{tag} << 32 | payload, std::memory_order_relaxed);
    }
  }

  /// Goes on from where it stopped. Gives false after so many looks at words that are not there.
  bool collect(unsigned looks) noexcept {
    const std::vector<Port>& ports = layout_.mailbox.outputs;
    const std::uint32_t tag = tag_;
    for (; collected_ports_ < ports.size(); ++collected_ports_) {
      const Port port = ports[collected_ports_];
      std::byte* const data = port.buffer ? contents_[*port.buffer].data() : nullptr;
      std::uint64_t* const words = &words_[port.first_word];
      for (std::size_t index = collected_words_; index < port.words;) {
        const std::uint64_t received =
            std::atomic_ref(words[index]).load(std::memory_order_relaxed);
        if (received >> 32 == tag) {
          const auto payload = static_cast<std::uint32_t>(received);
          if (data != nullptr) {
            std::memcpy(data + index * sizeof payload, &payload, sizeof payload);
          }
          ++index;
        } else if (--looks == 0) {
          collected_words_ = index;
          return false;
        } else {
          prefetch_after_first({words + index, port.words - index});
        }
      }
      collected_words_ = 0;
    }
    return true;
  }

  Status look_after_kernel(Nanoseconds now, Nanoseconds until) noexcept {
    // The kernel leaves only between steps, so it takes up where it stopped and repeats nothing.
    if (const std::uint64_t awaited = word(MailboxLayout::exit_word).load()) {
      if (awaited > last_tag) {
        return {"the resident kernel", "some of its work-groups did not run"};
      }
      restarts_.increase();
      return launch(static_cast<std::uint32_t>(awaited));
    }
    silent_since_ = std::min(silent_since_, now);
    if (until == device::never && now - silent_since_ > stall_limit) {
      return {"the resident kernel", "it gave no answer for 30 s"};
    }
    return now - silent_since_ > suspicious_silence ? workspace_.queue().await(now).status
                                                    : Status{};
  }

  const LoopDescription& loop_;
  CallableSource source_;
  ResidentLayout layout_;
  device::Range range_;
  std::vector<Bytes> contents_;
  MailboxMemory mailbox_;
  std::span<std::uint64_t> words_;
  std::unique_ptr<device::Buffer> counter_;
  std::unique_ptr<device::Kernel> kernel_;
  Workspace workspace_;
  std::uint32_t tag_ = 1;
  std::size_t collected_ports_ = 0;
  std::size_t collected_words_ = 0;
  Nanoseconds silent_since_ = device::never;
  Published<std::uint64_t> restarts_;
};

}  // namespace

void check_can_stay_resident(const device::DeviceInfo& info) {
  if (info.limits_kernel_time) {
    fail("its watchdog ends long kernels; take the display off this GPU, or turn the watchdog off");
  }
  // OpenCL does not promise that 8 bytes move as one. They do on a device with atomics that wide.
  const bool is_opencl_gpu =
      info.api == device::Api::opencl && info.type != device::DeviceType::cpu;
  if (is_opencl_gpu && info.extensions.find("cl_khr_int64_base_atomics") == std::string::npos) {
    fail("without cl_khr_int64_base_atomics the device may read half of a word of the mailbox");
  }
}

std::unique_ptr<Executor> make_resident_executor(device::Device& device,
                                                 const LoopDescription& loop,
                                                 const Kernels& kernels, double polls_per_second) {
  std::vector<KernelFacts> facts;
  for (const auto& kernel : kernels) {
    facts.push_back({kernel->parameters(), kernel->max_group_size()});
  }
  const ResidentLimits limits = limits_of(device.info());
  try {
    return std::make_unique<ResidentExecutor>(device, loop, facts, limits, polls_per_second);
  } catch (const Error&) {
    // The kernels may need the local memory, or the registers, for themselves.
    const ResidentLimits modest{limits.groups, std::min<std::size_t>(limits.items, 64), 0,
                                limits.takes_ptx};
    return std::make_unique<ResidentExecutor>(device, loop, facts, modest, polls_per_second);
  }
}

}  // namespace tactus::rtexec
