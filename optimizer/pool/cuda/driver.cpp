#include "optimizer/pool/cuda/driver.hpp"

#include "core/interpose/cuda/functions.hpp"

namespace tactus::optimizer {
namespace {

using cuda::Result;
using cuda::success;

}  // namespace

CudaDriver::CudaDriver(cuda::FindFunction find, cuda::Stage* below)
    : find_(find),
      below_(below),
      push_context_(reinterpret_cast<Result (*)(Handle)>(find("cuCtxPushCurrent_v2"))),
      pop_context_(reinterpret_cast<Result (*)(Handle*)>(find("cuCtxPopCurrent_v2"))),
      synchronise_(reinterpret_cast<Result (*)()>(find("cuCtxSynchronize"))),
      record_(reinterpret_cast<Result (*)(Handle, Handle)>(find("cuEventRecord"))) {}

template <typename Work>
Result CudaDriver::within(Handle context, Work work) const {
  if (const Result pushed = push_context_(context); pushed != success) {
    return pushed;
  }
  const Result result = work();
  pop_context_(&context);
  return result;
}

Handle CudaDriver::handle_of(Handle stream) {
  return stream == cuda::own_stream_name() ? reinterpret_cast<Handle>(cuda::per_thread_stream)
                                           : stream;
}

Result CudaDriver::wait_for(Handle context) const {
  return within(context, synchronise_);
}

Result CudaDriver::wait_as_free_does(Handle context) const {
  return within(context, [&] {
    cuda::DevicePointer start = 0;
    if (call<cuda::functions::cuMemAlloc_v2>(&start, std::size_t{1}) != success || start == 0) {
      return synchronise_();
    }
    return call<cuda::functions::cuMemFree_v2>(start);
  });
}

bool CudaDriver::record(Handle& event, Handle stream) const {
  constexpr unsigned without_timing = 2;
  if (event == nullptr && ask("cuEventCreate", &event, without_timing) != success) {
    return false;
  }
  return record_(event, handle_of(stream)) == success;
}

void CudaDriver::wait_for_event(Handle event) const {
  ask("cuEventSynchronize", event);
}

void CudaDriver::fill(std::uint64_t start, std::uint64_t bytes, unsigned char value) const {
  ask("cuMemsetD8_v2", start, value, bytes);
  ask("cuStreamSynchronize", nullptr);
}

int CudaDriver::attribute(int key) const {
  int device = 0;
  int value = 0;
  ask("cuCtxGetDevice", &device);
  ask("cuDeviceGetAttribute", &value, key, device);
  return value;
}

bool CudaDriver::is_managed(std::uint64_t address) const {
  constexpr int is_managed_key = 8;
  unsigned value = 0;
  ask("cuPointerGetAttribute", &value, is_managed_key, address);
  return value != 0;
}

}  // namespace tactus::optimizer
