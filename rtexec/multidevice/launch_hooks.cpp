// Repeats a launch that has been decided, and hands any other to the launcher.

#include "rtexec/multidevice/launcher.hpp"

namespace tactus::multidevice {
namespace {

// Deciding takes some microseconds, which is as much as a GPU's driver takes for the launch.
std::optional<cl_int> try_repeat(const Enqueue& given, Repeat& repeat, auto forward) {
  cl_int code = CL_SUCCESS;
  if (repeat.made >= repeat.allowed || given.queue != repeat.queue ||
      given.dimensions != repeat.dimensions || plain_range(given) != repeat.range ||
      !state().order.repeat(repeat.epoch, [&] { code = forward(); })) {
    return std::nullopt;
  }
  if (code == CL_SUCCESS) {
    MultiDeviceChannel& channel = state().device_set.channel;
    ++repeat.made;
    ++repeat.tally->launches;
    ++channel.launches;
    ++channel.devices[0].launches;
  }
  return code;
}

cl_int launch_anew(const Enqueue& given, const std::shared_ptr<KernelRecord>& kernel,
                   auto forward) {
  if (const Repeat& repeat = kernel->repeat; repeat.made > 0) {
    const auto order_lock = state().order.lock_launch_order();
    state().device_set.add_untimed(repeat.size_class->chooser.pass(repeat.made));
  }
  return decide_and_launch(given, kernel, forward, kernel->repeat);
}

cl_int launch(const Enqueue& given, auto forward) {
  if (const auto kernel = state().kernels.find(given.kernel)) {
    if (kernel->is_launching->test_and_set()) {
      Repeat unused;
      return decide_and_launch(given, kernel, forward, unused);
    }
    const std::optional<cl_int> repeated = try_repeat(given, kernel->repeat, forward);
    const cl_int code = repeated ? *repeated : launch_anew(given, kernel, forward);
    kernel->is_launching->clear();
    return code;
  }
  const cl_int code = forward();
  if (const char* const reason = state().stopped; reason != nullptr && code == CL_SUCCESS) {
    state().device_set.tally("(any)", reason);
  }
  return code;
}

}  // namespace

void install_launch_hooks(opencl::Dispatch& table) {
  table.clEnqueueNDRangeKernel = [](auto... arguments) {
    return launch({arguments...}, [&] { return next().clEnqueueNDRangeKernel(arguments...); });
  };
  table.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    const std::size_t one = 1;
    return launch({queue, kernel, 1, nullptr, &one, &one, rest...},
                  [&] { return next().clEnqueueTask(queue, kernel, rest...); });
  };
}

}  // namespace tactus::multidevice
