// Managed memory, which the host works on between launches.
#include "rtwtypes.h"

static __global__ __launch_bounds__(256, 1) void outer(const real_T v[16], real_T M[256]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 256) {
    M[k] = v[k % 16] * v[k / 16] + (k % 17 == 0 ? 2.0 : 0.0);
  }
}

static __global__ __launch_bounds__(256, 1) void scale(real_T by, real_T M[256]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 256) {
    M[k] *= by;
  }
}

static __global__ __launch_bounds__(32, 1) void apply(const real_T M[256], const real_T v[16],
                                                      real_T r[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    real_T d = 0.0;
    for (int32_T i = 0; i < 16; i++) {
      d += M[k + (i << 4)] * v[i];
    }
    r[k] = d;
  }
}

void model_step(const real32_T u[16], real32_T gain, real32_T y[16]) {
  real_T(*gpu_M)[256];
  real_T(*gpu_v)[16];
  real_T(*gpu_r)[16];
  boolean_T syncIsDirty;
  cudaMallocManaged(&gpu_M, 2048ULL);
  cudaMallocManaged(&gpu_v, 128ULL);
  cudaMallocManaged(&gpu_r, 128ULL);
  syncIsDirty = false;
  for (int32_T k = 0; k < 16; k++) {
    if (syncIsDirty) {
      cudaDeviceSynchronize();
      syncIsDirty = false;
    }
    (*gpu_v)[k] = u[k];
  }
  outer<<<dim3(1U, 1U, 1U), dim3(256U, 1U, 1U)>>>(*gpu_v, *gpu_M);
  scale<<<dim3(1U, 1U, 1U), dim3(256U, 1U, 1U)>>>(gain, *gpu_M);
  syncIsDirty = true;
  for (int32_T k = 0; k < 16; k++) {
    if (syncIsDirty) {
      cudaDeviceSynchronize();
      syncIsDirty = false;
    }
    (*gpu_v)[k] /= (*gpu_M)[k * 17];
  }
  apply<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_M, *gpu_v, *gpu_r);
  cudaDeviceSynchronize();
  scale<<<dim3(1U, 1U, 1U), dim3(256U, 1U, 1U)>>>((*gpu_r)[0], *gpu_M);
  apply<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_M, *gpu_v, *gpu_r);
  syncIsDirty = true;
  if (syncIsDirty) {
    cudaDeviceSynchronize();
  }
  for (int32_T k = 0; k < 16; k++) {
    y[k] = static_cast<real32_T>((*gpu_r)[k]);
  }
  cudaFree(*gpu_M);
  cudaFree(*gpu_v);
  cudaFree(*gpu_r);
}
