// A state observer with feedback, an integrator and limits.
#include "rtwtypes.h"

static real32_T xhat[16];
static boolean_T isInitialized_model;

static __global__ __launch_bounds__(32, 1) void model_kernel1(const real32_T u[16],
                                                              const real32_T x[16],
                                                              real32_T e[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    e[k] = u[k] - x[k];
  }
}

static __global__ __launch_bounds__(256, 1) void model_kernel2(const real32_T A[16],
                                                               const real32_T x[16],
                                                               real32_T P[256]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 256) {
    P[k] = A[(k + k / 16) % 16] * x[k % 16];
  }
}

static __global__ __launch_bounds__(32, 1) void model_kernel3(const real32_T P[256],
                                                              real32_T t[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    real32_T d = 0.0F;
    for (int32_T i = 0; i < 16; i++) {
      d += P[k * 16 + i];
    }
    t[k] = d;
  }
}

static __global__ __launch_bounds__(32, 1) void model_kernel4(const real32_T t[16],
                                                              const real32_T e[16],
                                                              real32_T x[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    // The observer's correction.
    x[k] = 0.1F * t[k] + 0.4F * e[15 - k];
  }
}

static __global__ __launch_bounds__(32, 1) void model_kernel5(const real32_T x[16], real32_T gain,
                                                              real32_T t[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    t[k] = -gain * (x[k] + 0.5F * x[(k + 1) % 16]);
  }
}

static __global__ __launch_bounds__(32, 1) void model_kernel6(const real32_T e[16],
                                                              real32_T t[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    t[k] += 0.05F * e[k];
  }
}

static __global__ __launch_bounds__(32, 1) void model_kernel7(const real32_T t[16],
                                                              real32_T y[16]) {
  int32_T k = static_cast<int32_T>(mwGetGlobalThreadIndex());
  if (k < 16) {
    y[k] = fminf(fmaxf(t[k], -1.0F), 1.0F);
  }
}

void model_initialize() {
  for (int32_T i = 0; i < 16; i++) {
    xhat[i] = 0.0F;
  }
  isInitialized_model = true;
}

void model_step(const real32_T u[16], real32_T gain, real32_T y[16]) {
  static const real32_T A[16] = {-0.50F, 0.20F, -0.20F, 0.50F,  0.10F, -0.30F, 0.40F, 0.00F,
                                 -0.40F, 0.30F, -0.10F, -0.50F, 0.20F, -0.20F, 0.50F, 0.10F};
  real32_T(*gpu_u)[16];
  real32_T(*gpu_x)[16];
  real32_T(*gpu_A)[16];
  real32_T(*gpu_e)[16];
  real32_T(*gpu_P)[256];
  real32_T(*gpu_t)[16];
  real32_T(*gpu_y)[16];
  if (!isInitialized_model) {
    model_initialize();
  }
  checkCudaError(mwCudaMalloc(&gpu_u, 64UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_x, 64UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_A, 64UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_e, 64UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_P, 1024UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_t, 64UL), __FILE__, __LINE__);
  checkCudaError(mwCudaMalloc(&gpu_y, 64UL), __FILE__, __LINE__);
  checkCudaError(cudaMemcpy(*gpu_u, u, 64UL, cudaMemcpyHostToDevice), __FILE__, __LINE__);
  checkCudaError(cudaMemcpy(*gpu_x, xhat, 64UL, cudaMemcpyHostToDevice), __FILE__, __LINE__);
  // Innovation.
  model_kernel1<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_u, *gpu_x, *gpu_e);
  checkCudaError(cudaMemcpy(*gpu_A, A, 64UL, cudaMemcpyHostToDevice), __FILE__, __LINE__);
  model_kernel2<<<dim3(1U, 1U, 1U), dim3(256U, 1U, 1U)>>>(*gpu_A, *gpu_x, *gpu_P);
  model_kernel3<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_P, *gpu_t);
  model_kernel4<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_t, *gpu_e, *gpu_x);
  // Feedback.
  model_kernel5<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_x, gain, *gpu_t);
  model_kernel6<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_e, *gpu_t);
  model_kernel7<<<dim3(1U, 1U, 1U), dim3(32U, 1U, 1U)>>>(*gpu_t, *gpu_y);
  checkCudaError(cudaMemcpy(xhat, *gpu_x, 64UL, cudaMemcpyDeviceToHost), __FILE__, __LINE__);
  checkCudaError(cudaMemcpy(y, *gpu_y, 64UL, cudaMemcpyDeviceToHost), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_u), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_x), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_A), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_e), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_P), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_t), __FILE__, __LINE__);
  checkCudaError(mwCudaFree(*gpu_y), __FILE__, __LINE__);
}

void model_terminate() {
  isInitialized_model = false;
}
