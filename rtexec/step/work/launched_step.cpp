#include "rtexec/step/work/launched_step.hpp"

#include <algorithm>
#include <cstdio>

#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "tactus/step_queue.hpp"

namespace tactus::rtexec {

using device::MemoryKind;

constexpr std::string_view callback_name = "the work's callback";

bool is_callback_failure(device::Status status) noexcept {
  return !status.ok() && status.failed_call == callback_name;
}

LaunchedStep::LaunchedStep(device::Device& device, const LoopDescription& loop, Kernels kernels,
                           MemoryKind ports)
    : device_(device),
      loop_(loop),
      host_sides_(loop.buffers.size()),
      ordinary_(loop.buffers.size()),
      pinned_(loop.buffers.size()),
      kernels_(std::move(kernels)),
      enqueue_([this] { return call(loop_.work.enqueue, callback_name.data()); }),
      workspace_(device, loop, ports == MemoryKind::shared ? ports : MemoryKind::device) {
  for (std::size_t index = 0; index < kernels_.size(); ++index) {
    workspace_.bind(*kernels_[index], loop.kernels[index]);
    launches_.push_back({kernels_[index].get(), range_of(loop.kernels[index])});
  }
  for (std::size_t index = 0; index < loop.buffers.size(); ++index) {
    const BufferDescription& buffer = loop.buffers[index];
    device_sides_.push_back(is_reached_by_graph(loop, buffer) ? nullptr
                                                              : workspace_.buffer(index).native());
    if (is_port(buffer)) {
      add_host_side(index, ports);
    }
  }
}

void LaunchedStep::add_host_side(std::size_t index, MemoryKind ports) {
  const BufferDescription& buffer = loop_.buffers[index];
  const std::size_t bytes = data_bytes(buffer);
  std::byte* host = executors_host_memory(loop_, buffer);
  if (is_reached_by_graph(loop_, buffer)) {
    host_sides_[index] = {host, bytes};
    return;
  }
  if (std::byte* const shared = workspace_.buffer(index).host()) {
    host_sides_[index] = {shared, bytes};
    return;
  }
  if (ports != MemoryKind::device && host != nullptr) {
    pinned_[index] = naming_buffer(buffer, [&] {
      return device_.adopt_host_memory({host, bytes}, MemoryKind::pinned);
    });
  } else if (ports != MemoryKind::device) {
    pinned_[index] = device_.allocate(padded_bytes(buffer), MemoryKind::pinned);
    host = pinned_[index]->host();
  } else if (host == nullptr) {
    ordinary_[index].resize(padded_bytes(buffer));
    host = ordinary_[index].data();
  }
  host_sides_[index] = {host, bytes};
  (buffer.role == Role::input ? uploads_ : downloads_).push_back(index);
}

void LaunchedStep::reset() {
  std::vector<Bytes> contents;
  reset_contents(loop_, contents);
  workspace_.upload(contents);
  for (std::size_t index = 0; index < contents.size(); ++index) {
    if (!contents[index].empty()) {
      std::copy_n(contents[index].begin(), host_sides_[index].size(), host_sides_[index].begin());
    }
  }
  reset_work();
}

void LaunchedStep::reset_work() {
  if (!loop_.work.reset) {
    return;
  }
  device::Queue& queue = workspace_.queue();
  device::check(queue.call([&] { return call(loop_.work.reset, "the work's reset"); }));
  device::check(queue.finish());
  device_.await_context();
}

device::Status LaunchedStep::enqueue() noexcept {
  return workspace_.queue().call(enqueue_);
}

device::Status LaunchedStep::call(const std::function<void(const StepQueue&)>& callback,
                                  const char* name) noexcept {
  try {
    callback(StepQueue(loop_, device_.info().api == device::Api::cuda, workspace_.queue().native(),
                       device_sides_));
    return {};
  } catch (const std::exception& error) {
    std::snprintf(failure_.data(), failure_.size(), "%s", error.what());
    return {name, failure_.data()};
  } catch (...) {
    return {name, "it threw what is no std::exception"};
  }
}

std::unique_ptr<device::Recording> LaunchedStep::record() {
  device::Queue& queue = workspace_.queue();
  if (loop_.work.graph != nullptr) {
    return queue.adopt_graph(loop_.work.graph);
  }
  if (!loop_.work.enqueue) {
    return queue.record(launches_);
  }
  if (!loop_.work.may_be_captured) {
    throw CaptureError("the work's 'may_be_captured' is off");
  }
  try {
    return queue.capture(enqueue_);
  } catch (const Error& error) {
    throw CaptureError(error.what());
  }
}

}  // namespace tactus::rtexec
