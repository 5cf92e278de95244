/* A control loop on OpenCL, in some of whose frames a seeded delay is planted. It prints the index
   and the cause of each of those.

   Usage: planted_host SEED FRAMES PERIOD_US PLANTS_OF_EACH_CAUSE plain|marked|nvtx [CAUSE]... */

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "include/tactus/marker.h"
#include "tests/hosts/plantings.h"

#ifdef WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

enum { items = 64, large_bytes = 192 << 20, usual_turns = 200, many_turns = 600000 };

static const char* const kernels =
    "kernel void solve(global const float* x, global float* u, int turns) {\n"
    "  float sum = x[get_global_id(0)];\n"
    "  for (int turn = 0; turn < turns; ++turn) sum = sum * 0.999f + 1;\n"
    "  u[get_global_id(0)] = sum;\n"
    "}\n"
    "kernel void limit(global float* u) { u[get_global_id(0)] = min(u[get_global_id(0)], 9.f); }\n";

static cl_context context;
static cl_command_queue queue;
static cl_mem state;
static cl_mem control;

/* A source that no cache has seen. */
static cl_program build_new_program(int frame) {
  char text[200];
  snprintf(text, sizeof text, "kernel void rare%d(global float* u) { u[0] += %ld.f + %d; }", frame,
           (long)time(NULL), (int)getpid());
  const char* source = text;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL); /* site: build */
  return program;
}

static cl_kernel new_kernel(int frame) {
  cl_kernel kernel = NULL;
  cl_program program = build_new_program(frame);
  clCreateKernelsInProgram(program, 1, &kernel, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&control);
  clReleaseProgram(program);
  return kernel;
}

static void mark(const char* way, int frame, int begins) {
  char name[32];
  snprintf(name, sizeof name, "frame %d", frame);
  if (strcmp(way, "marked") == 0) {
    begins ? tactus_range_push(name) : tactus_range_pop();
  }
#ifdef WITH_NVTX
  if (strcmp(way, "nvtx") == 0) {
    begins ? nvtxRangePushA(name) : nvtxRangePop();
  }
#endif
}

static cl_device_id test_device(void) {
  const char* const name = getenv("TACTUS_TEST_DEVICE");
  long wanted = name != NULL ? strtol(name + strlen("cl:"), NULL, 10) : 0;
  cl_platform_id platforms[8];
  cl_uint platform_count = 0;
  clGetPlatformIDs(8, platforms, &platform_count);
  for (cl_uint platform = 0; platform < platform_count; ++platform) {
    cl_device_id devices[8];
    cl_uint count = 0;
    clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 8, devices, &count);
    if (wanted < (long)count) {
      return devices[wanted];
    }
    wanted -= count;
  }
  exit(2);
}

int main(int argc, char** argv) {
  struct Plantings plan = read_plantings(argc, argv);
  cl_device_id device = test_device();
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  const char* source = kernels;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  cl_kernel solve = clCreateKernel(program, "solve", NULL);
  cl_kernel limit = clCreateKernel(program, "limit", NULL);
  float values[items] = {0};
  state = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
  control = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
  clSetKernelArg(solve, 0, sizeof(cl_mem), (const void*)&state);
  clSetKernelArg(solve, 1, sizeof(cl_mem), (const void*)&control);
  clSetKernelArg(limit, 0, sizeof(cl_mem), (const void*)&control);
  const size_t size = items;
  clEnqueueNDRangeKernel(queue, limit, 1, NULL, &size, NULL, 0, NULL, NULL);

  char* const map = malloc(large_bytes);
  cl_mem map_buffer = clCreateBuffer(context, 0, large_bytes, NULL, NULL);
  static cl_kernel rare_kernels[most_frames];
  for (int frame = 0; frame < plan.frames; ++frame) {
    if (is_planted(&plan, frame, "load")) {
      rare_kernels[frame] = new_kernel(frame);
    }
  }
  if (has_cause(&plan, "transfer")) {
    memset(map, 1, large_bytes);
    clEnqueueWriteBuffer(queue, map_buffer, CL_FALSE, 0, large_bytes, map, 0, NULL, NULL);
  }
  clFinish(queue);

  for (int frame = 0; frame < plan.frames; ++frame) {
    await_release(&plan, frame);
    mark(plan.marking, frame, 1);
    if (is_planted(&plan, frame, "build")) {
      clReleaseProgram(build_new_program(frame));
    }
    values[0] = (float)frame;
    const size_t bytes = sizeof(float) * (1 + draw(&plan, items));
    clEnqueueWriteBuffer(queue, state, CL_FALSE, 0, bytes, values, 0, NULL, NULL);
    if (is_planted(&plan, frame, "transfer")) {
      clEnqueueWriteBuffer(queue, map_buffer, CL_FALSE, 0, large_bytes, /* site: transfer */
                           map, 0, NULL, NULL);
    }
    if (is_planted(&plan, frame, "allocation")) {
      cl_mem scratch = clCreateBuffer(context, 0, large_bytes, NULL, NULL); /* site: allocation */
      clEnqueueFillBuffer(queue, scratch, &frame, sizeof frame, 0, large_bytes, 0, NULL, NULL);
      clReleaseMemObject(scratch);
    }
    if (is_planted(&plan, frame, "load")) {
      clEnqueueNDRangeKernel(queue, rare_kernels[frame], 1, NULL, &size, /* site: load */
                             NULL, 0, NULL, NULL);
    }
    if (is_planted(&plan, frame, "host")) {
      usleep(40000 + draw(&plan, 40000));
    }
    const int turns = is_planted(&plan, frame, "device") ? many_turns : usual_turns;
    clSetKernelArg(solve, 2, sizeof turns, &turns);
    clEnqueueNDRangeKernel(queue, solve, 1, NULL, &size, NULL, 0, NULL, NULL); /* site: solve */
    if (draw(&plan, 5) == 0 && plan.causes[frame] == NULL) {
      clEnqueueNDRangeKernel(queue, limit, 1, NULL, &size, NULL, 0, NULL, NULL);
    }
    clEnqueueReadBuffer(queue, control, CL_TRUE, 0, sizeof values, /* site: wait */
                        values, 0, NULL, NULL);
    mark(plan.marking, frame, 0);
  }
  clReleaseMemObject(map_buffer);
  clReleaseMemObject(state);
  clReleaseMemObject(control);
  free(map);
  return 0;
}
