#include "rtexec/loop/resident_executor.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/clock.hpp"
#include "core/base/fail.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/loop/resident_source.hpp"
#include "rtexec/loop/workspace.hpp"

namespace tactus::rtexec {
namespace {

using device::Status;
using Kernels = std::span<const std::unique_ptr<device::Kernel>>;
using namespace std::chrono_literals;

/// How long a step may take before the device counts as lost.
constexpr Nanoseconds stall_limit = 30s;

void check_can_reside(const LoopDescription& loop, Kernels kernels) {
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const KernelDescription& description = loop.kernels[index];
    const device::Kernel& kernel = *kernels[index];
    if (description.global != loop.kernels.front().global) {
      fail("its kernels have different global sizes");
    }
    if ((!description.local.empty() && description.local != description.global) ||
        range_of(description).items() > kernel.max_group_size()) {
      fail("kernel '{}' does not fit in one work-group", description.name);
    }
    // OpenCL leaves it to the driver what such a kernel does when another calls it. The text is
    // read as well, because PoCL 5 reports no such memory.
    if (kernel.declares_local_memory() || declares_local_variable(loop.source)) {
      fail("its source declares __local variables; pass that memory as an argument");
    }
    for (std::size_t argument = 0; argument < description.arguments.size(); ++argument) {
      const auto* const given = std::get_if<BufferArgument>(&description.arguments[argument]);
      if (kernel.parameters()[argument].space == device::Space::constant &&
          loop.buffers[buffer_index(loop, given->name)].role != Role::constant) {
        fail("kernel '{}' takes '{}' as __constant, which may not change while it runs",
             description.name, given->name);
      }
    }
  }
}

class ResidentExecutor final : public Executor {
 public:
  ResidentExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                   double polls_per_second)
      : loop_(loop),
        layout_(lay_out_mailbox(loop)),
        range_(range_of(loop.kernels.front())),
        mailbox_(
            device.allocate(layout_.words * sizeof(std::uint64_t), device::MemoryKind::shared)),
        words_(reinterpret_cast<std::uint64_t*>(mailbox_->host()), layout_.words),
        workspace_(device, loop, device::MemoryKind::device) {
    range_.local = range_.global;
    const ResidentSource source = write_resident_source(loop, kernels, layout_);
    kernel_ = device.compile(source.text, loop.build_options)->kernel(ResidentSource::name);
    if (range_.items() > kernel_->max_group_size()) {
      fail("its {} work-items do not fit in one work-group", range_.items());
    }
    bind(source, kernels, polls_per_second);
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
    std::ranges::fill(words_, 0);
    restarts_ = 0;
    device::check(launch(tag_));
  }

  void stop() noexcept override {
    for (const Port& port : layout_.inputs) {
      post(port, stop_tag);
    }
    static_cast<void>(workspace_.queue().finish());
  }

  Status step() noexcept override {
    for (const Port& port : layout_.inputs) {
      post(port, tag_);
    }
    for (const Port& port : layout_.outputs) {
      const Status status = collect(port);
      if (!status.ok()) {
        return status;
      }
    }
    tag_ = tag_ == last_tag ? 1 : tag_ + 1;
    return {};
  }

  std::uint64_t restarts() const noexcept override {
    return restarts_;
  }

 private:
  void bind(const ResidentSource& source, Kernels kernels, double polls_per_second) {
    // With no step for this long the kernel leaves, so it never outlives a host that has died.
    const std::chrono::duration<double> idle_limit = std::max<Nanoseconds>(1s, 4 * loop_.period);
    const auto polls = static_cast<std::uint64_t>(polls_per_second * idle_limit.count());
    kernel_->set_buffer(ResidentSource::mailbox_parameter, *mailbox_);
    device::check(
        kernel_->set_value(ResidentSource::polls_parameter, std::as_bytes(std::span(&polls, 1))));
    unsigned parameter = ResidentSource::first_buffer_parameter;
    for (std::size_t buffer = 0; buffer < loop_.buffers.size(); ++buffer) {
      kernel_->set_buffer(parameter++, workspace_.buffer(buffer));
    }
    for (const auto& [kernel, argument] : source.extras) {
      workspace_.bind(*kernel_, parameter++, loop_.kernels[kernel].arguments[argument],
                      kernels[kernel]->parameters()[argument]);
    }
  }

  std::atomic_ref<std::uint64_t> word(std::size_t index) const noexcept {
    return std::atomic_ref(words_[index]);
  }

  Status launch(std::uint32_t first_tag) noexcept {
    word(MailboxLayout::exit_word).store(0);
    Status status = kernel_->set_value(ResidentSource::first_tag_parameter,
                                       std::as_bytes(std::span(&first_tag, 1)));
    if (status.ok()) {
      status = workspace_.queue().launch(*kernel_, range_);
    }
    return status.ok() ? workspace_.queue().flush() : status;
  }

  void post(const Port& port, std::uint32_t tag) noexcept {
    const bool has_data = port.buffer && tag != stop_tag;
    const std::byte* const data = has_data ? contents_[*port.buffer].data() : nullptr;
    for (std::size_t index = 0; index < port.words; ++index) {
      std::uint32_t payload = 0;
      if (data != nullptr) {
        std::memcpy(&payload, data + index * sizeof payload, sizeof payload);
      }
      word(port.first_word + index)
          .store(std::uint64_t{tag} << 32 | payload, std::memory_order_relaxed);
    }
  }

  Status collect(const Port& port) noexcept {
    std::byte* const data = port.buffer ? contents_[*port.buffer].data() : nullptr;
    for (std::size_t index = 0; index < port.words; ++index) {
      std::uint64_t received = 0;
      const Status status = await(port.first_word + index, received);
      if (!status.ok()) {
        return status;
      }
      const auto payload = static_cast<std::uint32_t>(received);
      if (data != nullptr) {
        std::memcpy(data + index * sizeof payload, &payload, sizeof payload);
      }
    }
    return {};
  }

  Status await(std::size_t index, std::uint64_t& received) noexcept {
    constexpr unsigned spins_between_checks = 4096;
    Nanoseconds give_up = Nanoseconds::max();
    for (;;) {
      for (unsigned spin = 0; spin < spins_between_checks; ++spin) {
        received = word(index).load(std::memory_order_relaxed);
        if (received >> 32 == tag_) {
          return {};
        }
      }
      // The kernel leaves only between steps, so it takes up where it stopped and repeats nothing.
      if (const std::uint64_t awaited = word(MailboxLayout::exit_word).load()) {
        ++restarts_;
        const Status status = launch(static_cast<std::uint32_t>(awaited));
        if (!status.ok()) {
          return status;
        }
      }
      const Nanoseconds now = monotonic_now();
      give_up = std::min(give_up, now + stall_limit);
      if (now > give_up) {
        return {"the resident kernel", "it gave no answer for 30 s"};
      }
    }
  }

  const LoopDescription& loop_;
  MailboxLayout layout_;
  device::Range range_;
  std::vector<Bytes> contents_;
  std::unique_ptr<device::Buffer> mailbox_;
  std::span<std::uint64_t> words_;
  std::unique_ptr<device::Kernel> kernel_;
  Workspace workspace_;
  std::uint32_t tag_ = 1;
  std::uint64_t restarts_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_resident_executor(device::Device& device,
                                                 const LoopDescription& loop, Kernels kernels,
                                                 double polls_per_second) {
  check_can_reside(loop, kernels);
  return std::make_unique<ResidentExecutor>(device, loop, kernels, polls_per_second);
}

}  // namespace tactus::rtexec
