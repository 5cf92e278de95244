// A bank of filters, with its buffers in a structure and its kernels after the step.
#include "rtwtypes.h"

struct model_Work {
  real_T* gpu_signal;
  real_T* gpu_next;
  real32_T* gpu_io;
};

static model_Work work;
__constant__ real32_T const_taps[5];

static __global__ void widen(const real32_T* io, real_T* signal);
static __global__ void convolve(const real_T* signal, int32_T pass, real_T* next);
static __global__ void blend(const real_T* next, real32_T gain, real_T* signal);
static __global__ void narrow(const real_T* signal, real32_T* io);

void model_step(const real32_T u[64], real32_T gain, real32_T y[64]) {
  static const real32_T taps[5] = {0.1F, 0.2F, 0.4F, 0.2F, 0.1F};
  cudaMalloc(&work.gpu_signal, 64U * sizeof(real_T));
  cudaMalloc(&work.gpu_next, 512ULL);
  cudaMalloc((void**)&work.gpu_io, 256ULL);
  cudaMemcpy((void*)work.gpu_io, (const void*)&u[0], 256UL, cudaMemcpyHostToDevice);
  widen<<<dim3(1U, 1U, 1U), dim3(64U, 1U, 1U)>>>(work.gpu_io, work.gpu_signal);
  cudaMemcpyToSymbol(const_taps, taps, 20ULL, 0ULL, cudaMemcpyHostToDevice);
  for (int32_T pass = 0; pass < 3; pass++) {
    convolve<<<dim3(1U, 1U, 1U), dim3(64U, 1U, 1U)>>>(work.gpu_signal, pass, work.gpu_next);
    cudaDeviceSynchronize();
    blend<<<dim3(1U, 1U, 1U), dim3(64U, 1U, 1U)>>>(work.gpu_next, gain, work.gpu_signal);
  }
  narrow<<<dim3(1U, 1U, 1U), dim3(64U, 1U, 1U)>>>(work.gpu_signal, work.gpu_io);
  cudaMemcpy(&y[0], work.gpu_io, 256UL, cudaMemcpyDeviceToHost);
  cudaFree(work.gpu_signal);
  cudaFree(work.gpu_next);
  cudaFree(work.gpu_io);
}

static __global__ __launch_bounds__(64, 1) void widen(const real32_T* io, real_T* signal) {
  int32_T k = static_cast<int32_T>(blockIdx.x * blockDim.x + threadIdx.x);
  if (k < 64) {
    signal[k] = io[k];
  }
}

static __global__ __launch_bounds__(64, 1) void convolve(const real_T* signal, int32_T pass,
                                                         real_T* next) {
  int32_T k = static_cast<int32_T>(blockIdx.x * blockDim.x + threadIdx.x);
  if (k < 64) {
    real_T d = 0.0;
    for (int32_T i = 0; i < 5; i++) {
      d += const_taps[i] * signal[(k + i * (pass + 1)) % 64];
    }
    next[k] = d;
  }
}

static __global__ __launch_bounds__(64, 1) void blend(const real_T* next, real32_T gain,
                                                      real_T* signal) {
  int32_T k = static_cast<int32_T>(blockIdx.x * blockDim.x + threadIdx.x);
  if (k < 64) {
    signal[k] += gain * (next[63 - k] - signal[k]);
  }
}

static __global__ __launch_bounds__(64, 1) void narrow(const real_T* signal, real32_T* io) {
  int32_T k = static_cast<int32_T>(blockIdx.x * blockDim.x + threadIdx.x);
  if (k < 64) {
    io[k] = static_cast<real32_T>(signal[k]);
  }
}
