// State feedback, u = -K x. Each work-item computes one control.
__kernel void feedback(__global const float* x, __constant float* gain, __global float* u,
                       uint states) {
  const size_t row = get_global_id(0);
  float sum = 0.0f;
  for (uint column = 0; column < states; ++column) {
    sum += gain[row * states + column] * x[column];
  }
  u[row] = -sum;
}
