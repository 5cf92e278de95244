// As little work as a step can do, so that what is measured is the way there and back.
__kernel void echo(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  out[i] = 2.0f * in[i];
}
