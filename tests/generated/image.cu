// Edges in a picture of 240 by 320.
#include "rtwtypes.h"

__constant__ int8_T const_across[9];
__constant__ int8_T const_down[9];

static __global__ __launch_bounds__(512, 1) void clear(real32_T* padded) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 77924) {
    padded[k] = 0.0F;
  }
}

static __global__ __launch_bounds__(512, 1) void pad(const real32_T* picture, real32_T* padded) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 76800) {
    padded[k % 240 + 242 * (k / 240 + 1) + 1] = picture[k];
  }
}

static __global__ __launch_bounds__(512, 1) void across(const real32_T* padded, real32_T* slope) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 76800) {
    real32_T d = 0.0F;
    for (int32_T i = 0; i < 9; i++) {
      d += padded[k % 240 + i % 3 + 242 * (k / 240 + i / 3)] * const_across[i];
    }
    slope[k] = d;
  }
}

static __global__ __launch_bounds__(512, 1) void down(const real32_T* padded, real32_T* slope) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 76800) {
    real32_T d = 0.0F;
    for (int32_T i = 0; i < 9; i++) {
      d += padded[k % 240 + i % 3 + 242 * (k / 240 + i / 3)] * const_down[i];
    }
    slope[k] = d;
  }
}

static __global__ __launch_bounds__(512, 1) void square(real32_T* slope) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 76800) {
    slope[k] *= slope[k];
  }
}

static __global__ __launch_bounds__(512, 1) void threshold(const real32_T* a, const real32_T* b,
                                                           real32_T least, real32_T* edges) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 76800) {
    real32_T length = sqrtf(a[k] + b[k] * b[k]);
    edges[k] = length < least ? 0.0F : length;
  }
}

void model_step(const real32_T u[76800], real32_T gain, real32_T y[76800]) {
  static const int8_T left[9] = {-3, 0, 3, -10, 0, 10, -3, 0, 3};
  static const int8_T top[9] = {-3, -10, -3, 0, 0, 0, 3, 10, 3};
  real32_T* gpu_picture;
  real32_T* gpu_padded;
  real32_T* gpu_a;
  real32_T* gpu_b;
  real32_T* gpu_edges;
  cudaMalloc(&gpu_picture, 307200ULL);
  cudaMalloc(&gpu_padded, 311696ULL);
  cudaMalloc(&gpu_a, 307200ULL);
  cudaMalloc(&gpu_b, 307200ULL);
  cudaMalloc(&gpu_edges, 307200ULL);
  clear<<<dim3(153U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_padded);
  cudaMemcpy((void*)gpu_picture, (void*)&u[0], 307200UL, cudaMemcpyHostToDevice);
  pad<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_picture, gpu_padded);
  cudaMemcpyToSymbol(const_across, left, 9ULL, 0ULL, cudaMemcpyHostToDevice);
  across<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_padded, gpu_a);
  clear<<<dim3(153U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_padded);
  pad<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_picture, gpu_padded);
  cudaMemcpyToSymbol(const_down, top, 9ULL, 0ULL, cudaMemcpyHostToDevice);
  down<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_padded, gpu_b);
  square<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_a);
  threshold<<<dim3(150U, 1U, 1U), dim3(512U, 1U, 1U)>>>(gpu_a, gpu_b, gain, gpu_edges);
  cudaMemcpy((void*)&y[0], (void*)gpu_edges, 307200UL, cudaMemcpyDeviceToHost);
  cudaFree(gpu_picture);
  cudaFree(gpu_padded);
  cudaFree(gpu_a);
  cudaFree(gpu_b);
  cudaFree(gpu_edges);
}
