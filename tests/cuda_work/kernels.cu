#include <utility>

#include "tests/cuda_work/kernels.hpp"

namespace cuda_work {
namespace {

__global__ void accumulate_kernel(const int* in, int* total, int* out) {
  *out = *total += *in;
}

__global__ void mix_kernel(unsigned char* to, const unsigned char* from, std::size_t count) {
  const std::size_t index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) {
    to[index] = 3 * to[index] + from[index];
  }
}

__global__ void activate_kernel(const float* from, float* to) {
  to[threadIdx.x] = from[threadIdx.x] + 1;
}

template <int which>
__global__ void unloaded_kernel() {
  __nanosleep(which);
}

template <int... all>
void launch_one_of(cudaStream_t stream, int which, std::integer_sequence<int, all...>) {
  void (*const kernels[])() = {unloaded_kernel<all>...};
  kernels[which % sizeof...(all)]<<<1, 1, 0, stream>>>();
}

__global__ void answer_kernel(Flags* flags, unsigned* served) {
  const unsigned number = ++*served;
  __threadfence_system();
  flags->answer = number;
}

__device__ unsigned long long now_ns() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void await_kernel(Flags* flags, const unsigned* served,
                             cudaGraphConditionalHandle loop) {
  const unsigned last = *served;
  const unsigned long long end_ns = now_ns() + 1'000'000'000;
  unsigned call = 0;
  do {
    call = flags->call;
  } while (call == last && now_ns() < end_ns);
  if (call != last + 1) {
    cudaGraphSetConditional(loop, 0);
  }
}

}  // namespace

void accumulate(cudaStream_t stream, const int* in, int* total, int* out) {
  accumulate_kernel<<<1, 1, 0, stream>>>(in, total, out);
}

void mix(cudaStream_t stream, unsigned char* to, const unsigned char* from, std::size_t count) {
  mix_kernel<<<(count + 255) / 256, 256, 0, stream>>>(to, from, count);
}

void activate(cudaStream_t stream, const float* from, float* to) {
  activate_kernel<<<1, 32, 0, stream>>>(from, to);
}

void launch_unloaded(cudaStream_t stream, int which) {
  launch_one_of(stream, which, std::make_integer_sequence<int, 16>());
}

void answer(cudaStream_t stream, Flags* flags, unsigned* served) {
  answer_kernel<<<1, 1, 0, stream>>>(flags, served);
}

void await_call(cudaStream_t stream, Flags* flags, const unsigned* served,
                cudaGraphConditionalHandle loop) {
  await_kernel<<<1, 1, 0, stream>>>(flags, served, loop);
}

}  // namespace cuda_work
