/* A plain C program, whose graph is taken both from its trace and from its source. */

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                  \
  do {                                               \
    if ((call) != CL_SUCCESS) {                      \
      fprintf(stderr, "line %d failed\n", __LINE__); \
      exit(1);                                       \
    }                                                \
  } while (0)

enum { count = 1024, branches = 3 };

static const char* source =
    "kernel void scale(global float* in, global float* out, float by) {\n"
    "  out[get_global_id(0)] = by * in[get_global_id(0)];\n"
    "}\n"
    "kernel void add(global float* sum, global float* term) {\n"
    "  sum[get_global_id(0)] += term[get_global_id(0)];\n"
    "}\n";

struct Session {
  cl_context context;
  cl_command_queue queues[2];
  cl_program program;
};

static struct Session open_session(void) {
  struct Session session;
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  cl_int code = CL_SUCCESS;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  session.context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  CHECK(code);
  for (int queue = 0; queue < 2; ++queue) {
    session.queues[queue] = clCreateCommandQueue(session.context, device, 0, &code);
  }
  session.program = clCreateProgramWithSource(session.context, 1, &source, NULL, &code);
  CHECK(clBuildProgram(session.program, 0, NULL, NULL, NULL, NULL));
  return session;
}

static cl_event launch(cl_command_queue queue, cl_kernel kernel, cl_mem first, cl_mem second,
                       const cl_event* after) {
  const size_t items = count;
  cl_event done = NULL;
  CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &first));
  CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &second));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, after ? 1 : 0, after, &done));
  return done;
}

int main(void) {
  const struct Session session = open_session();
  const size_t bytes = count * sizeof(float);
  static float data[count];
  static float results[2][count];
  for (int index = 0; index < count; ++index) {
    data[index] = (float)index;
  }
  cl_mem input = clCreateBuffer(session.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
  cl_mem parts[branches + 1];
  for (int part = 0; part <= branches; ++part) {
    parts[part] = clCreateBuffer(session.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
  }
  cl_kernel scale = clCreateKernel(session.program, "scale", NULL);
  cl_kernel add = clCreateKernel(session.program, "add", NULL);
  cl_command_queue queue = session.queues[0];
  CHECK(clEnqueueWriteBuffer(queue, input, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
  for (int part = 0; part < branches; ++part) {
    const float by = (float)part + 1;
    CHECK(clSetKernelArg(scale, 2, sizeof by, &by));
    launch(queue, scale, input, parts[part], NULL);
  }
  launch(queue, add, parts[0], parts[1], NULL);
  cl_event summed = launch(queue, add, parts[0], parts[2], NULL);
  CHECK(clFlush(queue));
  /* Only the event puts this one after the sum. */
  launch(session.queues[1], scale, input, parts[branches], &summed);
  CHECK(clEnqueueReadBuffer(queue, parts[0], CL_TRUE, 0, bytes, results[0], 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(session.queues[1], parts[branches], CL_TRUE, 0, bytes, results[1], 0,
                            NULL, NULL));
  /* It must follow all that have read the input, and the download that fills its array. */
  CHECK(clEnqueueWriteBuffer(queue, input, CL_TRUE, 0, bytes, results[0], 0, NULL, NULL));
  printf("%g %g\n", results[0][1], results[1][1]);
  return 0;
}
