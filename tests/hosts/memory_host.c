// OpenCL programs whose resident memory is known. Usage: memory_host SCENARIO

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t large_bytes = (size_t)100 << 20;

static const char* source =
    "kernel void copy_first(global int* to, int unused, global int* spare, global int* from) {\n"
    "  to[0] = from[0];\n"
    "#ifdef ASKS_FOR_EXTENSION\n"
    "#ifndef cl_khr_fp16\n"
    "  to[1] = spare[0];\n"
    "#endif\n"
    "#endif\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;

static cl_mem make_buffer(size_t bytes, int is_filled) {
  const int zero = 0;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);  // site: buffer
  if (is_filled) {
    clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, bytes, 0, NULL, NULL);
    clFinish(queue);
  }
  return buffer;
}

static void peak_between_calls(unsigned seconds) {
  void* memory =
      mmap(NULL, large_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(memory, 1, large_bytes);
  sleep(seconds);
  munmap(memory, large_bytes);
}

static void leave_one_untouched(const char* scenario) {
  const int is_read_back = strcmp(scenario, "read_back") == 0;
  const char* options = strcmp(scenario, "by_extension") == 0 ? "-DASKS_FOR_EXTENSION" : "";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, options, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "copy_first", NULL);
  cl_mem to = make_buffer(16, 0);
  cl_mem spare = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);  // site: spare
  cl_mem from = make_buffer(16, 0);
  int value = 0;
  const size_t one = 1;
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &to);
  clSetKernelArg(kernel, 1, sizeof value, &value);
  clSetKernelArg(kernel, 2, sizeof(cl_mem), &spare);
  clSetKernelArg(kernel, 3, sizeof(cl_mem), &from);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, is_read_back ? spare : to, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                      NULL);
}

static void print_resident_peak(void) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (status != NULL && fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "VmHWM:", 6) == 0) {
      printf("%lld\n", 1024 * strtoll(line + 6, NULL, 10));
    }
  }
  if (status != NULL) {
    fclose(status);
  }
}

static cl_context make_context_by_type(cl_device_id device) {
  cl_platform_id platform = NULL;
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                              0};
  // Programs often ask for a better device first. PoCL refuses, yet hands out an empty context.
  clCreateContextFromType(properties, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL);
  return clCreateContextFromType(properties, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
}

int main(int count, char** arguments) {
  cl_platform_id platforms[8];
  cl_uint platform_count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(8, platforms, &platform_count);
  for (cl_uint index = 0; index < platform_count && device == NULL; ++index) {
    clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
  }
  if (count != 2 || device == NULL) {
    return 2;
  }
  const int is_by_type = strcmp(arguments[1], "filled_by_type") == 0;
  context = is_by_type ? make_context_by_type(device)
                       : clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  if (strcmp(arguments[1], "filled") == 0 || is_by_type) {
    clReleaseMemObject(make_buffer(large_bytes, 1));
  } else if (strcmp(arguments[1], "never_used") == 0) {
    make_buffer(large_bytes, 0);
  } else if (strcmp(arguments[1], "barely_used") == 0) {
    clEnqueueWriteBuffer(queue, make_buffer(3 * large_bytes, 0), CL_TRUE, 0, sizeof count, &count,
                         0, NULL, NULL);
    peak_between_calls(0);
  } else if (strcmp(arguments[1], "between_calls") == 0) {
    peak_between_calls(0);
  } else if (strcmp(arguments[1], "no_exit") == 0) {
    peak_between_calls(2);
    print_resident_peak();
    fflush(stdout);
    _exit(0);
  } else if (strcmp(arguments[1], "until_killed") == 0) {
    make_buffer(large_bytes, 1);
    print_resident_peak();
    fflush(stdout);
    sleep(60);
  } else {
    leave_one_untouched(arguments[1]);
  }
  print_resident_peak();
  return 0;
}
