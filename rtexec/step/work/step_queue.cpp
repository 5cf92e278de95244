#include "tactus/step_queue.hpp"

#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus {
namespace {

// One API's handle would crash the other's driver.
void check_api(bool is_cuda, bool wants_cuda) {
  if (is_cuda != wants_cuda) {
    fail("the callback asks for a handle of {}, but the loop's device is of {}; set 'devices'",
         wants_cuda ? "CUDA" : "OpenCL", is_cuda ? "CUDA" : "OpenCL");
  }
}

}  // namespace

StepQueue::StepQueue(const LoopDescription& loop, bool is_cuda, void* queue,
                     std::span<void* const> buffers)
    : loop_(&loop), is_cuda_(is_cuda), queue_(queue), buffers_(buffers) {}

CUstream_st* StepQueue::cuda_stream() const {
  check_api(is_cuda_, true);
  return static_cast<CUstream_st*>(queue_);
}

void* StepQueue::cuda_address(std::string_view name, ElementType type) const {
  check_api(is_cuda_, true);
  const std::size_t index = rtexec::buffer_index(*loop_, name);
  rtexec::check_type(loop_->buffers[index], type);
  return buffers_[index];
}

_cl_command_queue* StepQueue::opencl_queue() const {
  check_api(is_cuda_, false);
  return static_cast<_cl_command_queue*>(queue_);
}

_cl_mem* StepQueue::opencl_buffer(std::string_view name) const {
  check_api(is_cuda_, false);
  return static_cast<_cl_mem*>(buffers_[rtexec::buffer_index(*loop_, name)]);
}

}  // namespace tactus
