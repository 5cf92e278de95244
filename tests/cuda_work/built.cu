// Built into PTX, a cubin and a fatbin.

__device__ int steps;

extern "C" __global__ void count(int stride) {
  steps += stride;
}

namespace arm {

__global__ void reverse(const float* in, float* out, float gain) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = gain * staged[blockDim.x - 1 - threadIdx.x] + steps;
}

}  // namespace arm
