#include "rtexec/multidevice/verification.hpp"

#include <algorithm>

namespace tactus::multidevice {
namespace {

using Contents = std::vector<std::vector<std::byte>>;

Contents read_on_primary(const Call& call) {
  Contents contents(call.views.size());
  for (std::size_t place = 0; place < contents.size(); ++place) {
    if (const std::shared_ptr<View>& view = call.views[place]) {
      view->bring_to_primary(view->whole());
      contents[place].resize(view->whole().bytes());
      check("clEnqueueReadBuffer",
            view->store().device_set.calls.clEnqueueReadBuffer(
                call.program.primary().queue(), view->handle_on(0), CL_TRUE, 0,
                contents[place].size(), contents[place].data(), 0, nullptr, nullptr));
    }
  }
  return contents;
}

void write_on_primary(View& view, const std::vector<std::byte>& bytes) {
  check("clEnqueueWriteBuffer", view.store().device_set.calls.clEnqueueWriteBuffer(
                                    view.store().primary->queue(), view.handle_on(0), CL_TRUE, 0,
                                    bytes.size(), bytes.data(), 0, nullptr, nullptr));
}

}  // namespace

Verification::Verification(const Call& call,
                           const std::function<cl_int(cl_command_queue)>& launch_whole)
    : call_(call) {
  const Contents before = read_on_primary(call);
  for (const std::shared_ptr<View>& view : call.views) {
    // Bytes that nothing has written would otherwise be different on each device.
    if (view != nullptr) {
      view->store().written_on(0, view->whole().without(view->store().defined));
    }
  }
  if (const cl_int code = launch_whole(call.program.primary().queue()); code != CL_SUCCESS) {
    throw WrongLaunch("a driver has refused its launch, with error " + std::to_string(code));
  }
  try {
    expected_ = read_on_primary(call);
    for (std::size_t place = 0; place < before.size(); ++place) {
      if (expected_[place] != before[place]) {
        write_on_primary(*call.views[place], before[place]);
      }
    }
  } catch (const std::exception&) {
    throw HalfDone{};
  }
}

std::string Verification::compare() try {
  const Contents found = read_on_primary(call_);
  std::string difference;
  for (std::size_t place = 0; place < found.size(); ++place) {
    const auto first = std::ranges::mismatch(found[place], expected_[place]).in1;
    if (first == found[place].end()) {
      continue;
    }
    View& view = *call_.views[place];
    write_on_primary(view, expected_[place]);
    view.store().written_on(0, view.whole());
    if (difference.empty()) {
      difference = "'" + call_.kernel.parameters[place].name + "' differs from byte " +
                   std::to_string(first - found[place].begin());
    }
  }
  return difference;
} catch (const std::exception&) {
  throw HalfDone{};
}

}  // namespace tactus::multidevice
