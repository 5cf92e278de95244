// No function of this module can be the callee.

extern "C" __global__ void call(int* out, int (*callee)(int)) {
  *out = callee(1);
}
