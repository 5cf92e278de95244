// A camera pipeline as such programs are often written: each stage makes a new buffer in each
// frame. It knows nothing of Tactus. Usage: legacy_filter [frames] [device number]

#include <numeric>

#include "plain_opencl.hpp"

namespace {

constexpr std::size_t width = 2560;
constexpr std::size_t pixels = width * 1440;

constexpr const char* source = R"(
__kernel void expose(__global const uint* scene, __global uint* out, uint frame) {
  const size_t i = get_global_id(0);
  out[i] = (scene[i] + frame * 7) & 255;
}
__kernel void smooth(__global const uint* in, __global uint* out, uint frame) {
  const size_t i = get_global_id(0);
  out[i] = (in[i] * 3 + in[i ^ 1]) / 4;
}
__kernel void accumulate(__global const uint* in, __global uint* sum, uint frame) {
  const size_t i = get_global_id(0);
  sum[i] += in[i] > 127 ? frame : 1;
})";

cl_mem new_image(cl_context context, void* contents = nullptr) {
  const cl_mem_flags flags = contents != nullptr ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  cl_int code = CL_SUCCESS;
  cl_mem image = clCreateBuffer(context, flags, pixels * sizeof(cl_uint), contents, &code);
  check(code);
  return image;
}

void apply(cl_command_queue queue, cl_program program, const char* name, cl_mem in, cl_mem out,
           cl_uint frame) {
  cl_int code = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, name, &code);
  check(code);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &in));
  check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &out));
  check(clSetKernelArg(kernel, 2, sizeof frame, &frame));
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &pixels, nullptr, 0, nullptr, nullptr));
  clReleaseKernel(kernel);
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned long frames = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 30;
  const Setup setup(argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0, source);
  const auto& [context, queue, program] = setup;

  std::vector<cl_uint> image(pixels);
  cl_mem sum = new_image(context, image.data());
  std::iota(image.begin(), image.end(), 0);
  cl_mem scene = new_image(context, image.data());  // Never released, for the report to find.
  for (cl_uint frame = 0; frame < frames; ++frame) {
    cl_mem exposed = new_image(context);
    cl_mem smoothed = new_image(context);
    apply(queue, program, "expose", scene, exposed, frame);
    apply(queue, program, "smooth", exposed, smoothed, frame);
    apply(queue, program, "accumulate", smoothed, sum, frame);
    clReleaseMemObject(exposed);
    clReleaseMemObject(smoothed);
  }
  check(clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, pixels * sizeof(cl_uint), image.data(), 0,
                            nullptr, nullptr));
  std::printf("checksum %llu\n", std::accumulate(image.begin(), image.end(), 0ULL));
  clReleaseMemObject(sum);
}
