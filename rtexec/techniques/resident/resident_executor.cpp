#include "rtexec/techniques/resident/resident_executor.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/memory/placement.hpp"
#include "rtexec/step/timing/published.hpp"
#include "rtexec/step/work/testbed.hpp"
#include "rtexec/step/work/trial.hpp"
#include "rtexec/techniques/resident/resident_source.hpp"

namespace tactus::rtexec {
namespace {

using device::Progress;
using device::Status;
using namespace std::chrono_literals;

/// How long a step without a deadline may take before the device counts as lost.
constexpr Nanoseconds stall_limit = 30s;

DeviceClock clock_of([[maybe_unused]] const device::DeviceInfo& device, bool is_nvidia) {
#if defined(__x86_64__)
  // Its compiler is Clang, and its cycles are the host's.
  if (device::is_pocl_on_cpu(device)) {
    return DeviceClock::x86_cycles;
  }
#endif
  return is_nvidia ? DeviceClock::nvidia_nanoseconds : DeviceClock::none;
}

ResidentLimits limits_of(const device::DeviceInfo& device) {
  constexpr std::size_t most_local_bytes = 16 * kib;
  const bool is_nvidia = device.platform.find("CUDA") != std::string::npos;
  // A CPU runs a group's items in turn, and each further group would spin on a core of its own.
  return {.groups = is_nvidia ? device.compute_units : 1,
          .items = device.type == device::DeviceType::cpu ? 1U : 256U,
          .local_bytes = std::min<std::size_t>(most_local_bytes, device.local_memory_bytes / 2),
          .takes_ptx = is_nvidia,
          .clock = clock_of(device, is_nvidia)};
}

double measure_nanoseconds_in_a_cycle() {
#if defined(__x86_64__)
  const Nanoseconds start = monotonic_now();
  const std::uint64_t first_cycle = __builtin_ia32_rdtsc();
  std::this_thread::sleep_for(2ms);
  const auto cycles = static_cast<double>(__builtin_ia32_rdtsc() - first_cycle);
  return static_cast<double>((monotonic_now() - start).count()) / cycles;
#else
  return 0;
#endif
}

// The middle of three, since the thread may be stopped between reading the two clocks.
double nanoseconds_in_a_tick(DeviceClock clock) {
  if (clock != DeviceClock::x86_cycles) {
    return 1;
  }
  return median_of({measure_nanoseconds_in_a_cycle(), measure_nanoseconds_in_a_cycle(),
                    measure_nanoseconds_in_a_cycle()});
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
        nanoseconds_in_a_tick_(nanoseconds_in_a_tick(layout_.clock)),
        memory_(device, layout_.mailbox.words),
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
    // The kernel leaves when it is idle, so it never outlives a host that has died.
    bind(source, kernels, idle_polls(layout_, device.info().type, loop.period, polls_per_second));
    // Some drivers find only at a launch that local memory is short.
    reset();
    start();
    stop();
    if (loop.warm_up_steps > 0) {
      memory_.move_to_nearest([&] { return time_steps(*this, loop, 300, 2ms).p50; });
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

  void read(std::size_t buffer, std::span<std::byte> to) override {
    workspace_.read(buffer, to);
  }

  void write(std::size_t buffer, std::span<const std::byte> from) override {
    workspace_.write(buffer, from);
  }

  void start() override {
    const std::uint32_t offset = memory_.offset();
    device::check(
        kernel_->set_value(ResidentSource::offset_parameter, std::as_bytes(std::span(&offset, 1))));
    mailbox_.attach(layout_.mailbox, memory_.words(), *this);
    device::check(launch(mailbox_.tag()));
    // Otherwise the first step would pay for the launch.
    const Nanoseconds give_up = monotonic_now() + 2s;
    while (word(MailboxLayout::ready_word).load() == 0 && monotonic_now() < give_up) {
      std::this_thread::yield();
    }
  }

  void stop() noexcept override {
    mailbox_.post_stop();
    static_cast<void>(workspace_.queue().finish());
  }

  Status submit() noexcept override {
    mailbox_.post();
    silent_since_ = device::never;
    return {};
  }

  Progress await(Nanoseconds until) noexcept override {
    while (!mailbox_.collect(looks_before(until))) {
      const Nanoseconds now = monotonic_now();
      if (const Status status = look_after_kernel(now, until); !status.ok() || now >= until) {
        return {status};
      }
    }
    return {.is_done = true};
  }

  std::optional<Nanoseconds> device_time() noexcept override {
    if (layout_.clock == DeviceClock::none) {
      return std::nullopt;
    }
    return Nanoseconds(static_cast<std::int64_t>(mailbox_.ticks() * nanoseconds_in_a_tick_));
  }

  std::uint64_t restarts() const noexcept override {
    return restarts_.get();
  }

 private:
  void bind(const ResidentSource& source, std::span<const KernelFacts> kernels,
            std::uint64_t polls) {
    kernel_->set_buffer(ResidentSource::mailbox_parameter, memory_.buffer());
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
    return std::atomic_ref(memory_.words()[index]);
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
  double nanoseconds_in_a_tick_;
  MailboxMemory memory_;
  Mailbox mailbox_;
  std::unique_ptr<device::Buffer> counter_;
  std::unique_ptr<device::Kernel> kernel_;
  Workspace workspace_;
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
                                limits.takes_ptx, limits.clock};
    return std::make_unique<ResidentExecutor>(device, loop, facts, modest, polls_per_second);
  }
}

}  // namespace tactus::rtexec
