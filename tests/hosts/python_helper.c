// The body of a thread that python_host.py starts, and that never runs Python.

#include <CL/cl.h>

void* make_buffer(void* context) {
  clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, 512, NULL, NULL));
  return NULL;
}
