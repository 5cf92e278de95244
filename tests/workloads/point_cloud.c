// A service whose buffers have other sizes in every frame. Usage: point_cloud SEED FRAMES [SCALE]
// It takes only a GPU if POINT_CLOUD_NEEDS_GPU is set. Prints a digest.

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static cl_device_id find_device(void) {
  const cl_device_type type =
      getenv("POINT_CLOUD_NEEDS_GPU") != NULL ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL;
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, type, 1, &device, NULL);
  return device;
}

int main(int count, char** arguments) {
  if (count < 3) {
    return 2;
  }
  cl_device_id device = find_device();
  if (device == NULL) {
    puts("no device");
    return 0;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  const size_t scale = count > 3 ? strtoul(arguments[3], NULL, 10) : 1;
  unsigned long digest = 0;
  srand(strtoul(arguments[1], NULL, 10));
  for (unsigned frame = 0; frame < strtoul(arguments[2], NULL, 10); ++frame) {
    const size_t points = scale * (50000 + rand() % 100000);
    cl_mem raw = clCreateBuffer(context, 0, points * 16, NULL, NULL);
    cl_mem kept = clCreateBuffer(context, 0, points * 12, NULL, NULL);  // site: kept
    cl_mem labels = clCreateBuffer(context, 0, points * 4, NULL, NULL);
    if (raw == NULL || kept == NULL || labels == NULL) {
      puts("out of memory");
      return 1;
    }
    unsigned last = 0;
    clEnqueueFillBuffer(queue, raw, &frame, 4, 0, points * 16, 0, NULL, NULL);
    clEnqueueCopyBuffer(queue, raw, kept, 0, 0, points * 12, 0, NULL, NULL);
    clEnqueueCopyBuffer(queue, kept, labels, 0, 0, points * 4, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, labels, CL_TRUE, points * 4 - 4, 4, &last, 0, NULL, NULL);
    digest = digest * 31 + last + points;
    clReleaseMemObject(raw);
    clReleaseMemObject(kept);
    clReleaseMemObject(labels);
  }
  printf("%lx\n", digest);
  return 0;
}
