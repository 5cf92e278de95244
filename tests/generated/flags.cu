// Coherence flags, some of which depend on the input.
#include "rtwtypes.h"

static __global__ __launch_bounds__(32, 1) void smooth(const real32_T x[32], real32_T z[32]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 32) {
    z[k] = 0.5F * (x[k] + x[(k + 1) % 32]);
  }
}

static __global__ __launch_bounds__(32, 1) void lift(real32_T by, real32_T z[32]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 32) {
    z[k] = z[k] * by + 0.25F;
  }
}

static __global__ __launch_bounds__(32, 1) void finish(const real32_T z[32], const real32_T x[32],
                                                       real32_T y[32]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 32) {
    y[k] = z[31 - k] - x[k];
  }
}

void model_step(const real32_T u[32], real32_T gain, real32_T y[32]) {
  real32_T(*gpu_x)[32];
  real32_T(*gpu_z)[32];
  real32_T(*gpu_y)[32];
  real32_T z[32];
  real32_T spare[32];
  boolean_T x_dirtyOnCpu;
  boolean_T z_dirtyOnGpu;
  boolean_T z_outdatedOnCpu;
  boolean_T z_outdatedOnGpu;
  cudaMalloc(&gpu_x, 128ULL);
  cudaMalloc(&gpu_z, 128ULL);
  cudaMalloc(&gpu_y, 128ULL);
  x_dirtyOnCpu = true;
  z_dirtyOnGpu = false;
  z_outdatedOnGpu = false;
  if (x_dirtyOnCpu) {
    cudaMemcpy(*gpu_x, u, 128UL, cudaMemcpyHostToDevice);
    x_dirtyOnCpu = false;
  }
  if (z_dirtyOnGpu) {
    cudaMemcpy(z, *gpu_z, 128UL, cudaMemcpyDeviceToHost);
  }
  smooth<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_x, *gpu_z);
  // A round trip that nothing needs.
  cudaMemcpy(spare, *gpu_z, 128UL, cudaMemcpyDeviceToHost);
  cudaDeviceSynchronize();
  cudaMemcpy(*gpu_z, spare, 128UL, cudaMemcpyHostToDevice);
  cudaMemcpy(*gpu_x, u, 128UL, cudaMemcpyHostToDevice);
  lift<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(gain, *gpu_z);
  z_outdatedOnCpu = true;
  for (int32_T k = 0; k < 4; k++) {
    if (u[k] > 0.5F) {
      if (z_outdatedOnCpu) {
        cudaMemcpy(z, *gpu_z, 128UL, cudaMemcpyDeviceToHost);
      }
      z_outdatedOnCpu = false;
      z[k] = -z[k + 1];
      z_outdatedOnGpu = true;
    }
  }
  if (z_outdatedOnGpu) {
    cudaMemcpy(*gpu_z, z, 128UL, cudaMemcpyHostToDevice);
  }
  if (gain > 1.0F) {
    lift<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(0.5F, *gpu_z);
  }
  finish<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_z, *gpu_x, *gpu_y);
  cudaMemcpy(y, *gpu_y, 128UL, cudaMemcpyDeviceToHost);
  cudaFree(*gpu_x);
  cudaFree(*gpu_z);
  cudaFree(*gpu_y);
}
