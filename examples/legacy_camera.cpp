// A camera loop written for a discrete GPU: each frame is copied in, and each result out. It knows
// nothing of Tactus. Usage: legacy_camera [frames] [device number]

#include "plain_opencl.hpp"

namespace {

constexpr std::size_t pixels = std::size_t{3840} * 2160;
constexpr std::size_t bytes = pixels * sizeof(cl_uint);

constexpr const char* source = R"(
// Blends the frame into the picture, which the host draws on between frames.
__kernel void blend(__global const uint* frame, __global uint* picture) {
  const size_t i = get_global_id(0);
  picture[i] = (picture[i] * 3 + frame[i]) / 4;
})";

cl_mem new_image(cl_context context, cl_mem_flags flags) {
  cl_int code = CL_SUCCESS;
  cl_mem image = clCreateBuffer(context, flags, bytes, nullptr, &code);
  check(code);
  return image;
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned long frames = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 30;
  const Setup setup(argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0, source);
  cl_command_queue queue = setup.queue;
  std::vector<cl_uint> frame(pixels, 100);
  std::vector<cl_uint> picture(pixels);
  cl_mem device_frame = new_image(setup.context, CL_MEM_READ_ONLY);
  cl_mem device_picture = new_image(setup.context, CL_MEM_READ_WRITE);
  cl_kernel blend = clCreateKernel(setup.program, "blend", nullptr);
  check(clSetKernelArg(blend, 0, sizeof(cl_mem), &device_frame));
  check(clSetKernelArg(blend, 1, sizeof(cl_mem), &device_picture));
  unsigned long long checksum = 0;
  for (cl_uint count = 0; count < frames; ++count) {
    for (std::size_t pixel = count; pixel < pixels; pixel += 1009) {
      frame[pixel] = count * 31 % 256;
      picture[pixel / 2] = 255;
    }
    check(clEnqueueWriteBuffer(queue, device_frame, CL_TRUE, 0, bytes, frame.data(), 0, nullptr,
                               nullptr));
    check(clEnqueueWriteBuffer(queue, device_picture, CL_TRUE, 0, bytes, picture.data(), 0, nullptr,
                               nullptr));
    check(clEnqueueNDRangeKernel(queue, blend, 1, nullptr, &pixels, nullptr, 0, nullptr, nullptr));
    check(clEnqueueReadBuffer(queue, device_picture, CL_TRUE, 0, bytes, picture.data(), 0, nullptr,
                              nullptr));
    for (std::size_t pixel = 0; pixel < pixels; pixel += 997) {
      checksum += picture[pixel];
    }
  }
  std::printf("checksum %llu\n", checksum);
  clReleaseKernel(blend);
  clReleaseMemObject(device_frame);
  clReleaseMemObject(device_picture);
}
