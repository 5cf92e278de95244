// Runs the kernel `k(global int* out, global int* in, int n)` of a file, and prints what it leaves.
// Usage: source_host FILE [BUILD OPTIONS] [in-place]

#include <fstream>
#include <iterator>

#include "tests/hosts/host.hpp"

int main(int argc, char** argv) {
  using namespace host;
  constexpr std::size_t items = 256;
  constexpr std::size_t group = 16;
  constexpr std::size_t words = 4 * items;
  std::ifstream file(argc > 1 ? argv[1] : "");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const char* letters = text.c_str();
  const Session session;
  cl_program program = clCreateProgramWithSource(session.context, 1, &letters, nullptr, nullptr);
  check(clBuildProgram(program, 1, &session.device, argc > 2 ? argv[2] : "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "k", nullptr);

  std::vector<cl_int> values(words);
  std::iota(values.begin(), values.end(), 1);
  cl_mem in = session.buffer(words, CL_MEM_COPY_HOST_PTR, values.data());
  cl_mem zeros = session.buffer_of(words, 0);
  cl_mem out = argc > 3 ? in : zeros;
  const cl_int count = items;
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
  check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in));
  check(clSetKernelArg(kernel, 2, sizeof count, &count));
  check(clEnqueueNDRangeKernel(session.queue, kernel, 1, nullptr, &items, &group, 0, nullptr,
                               nullptr));
  check(clEnqueueReadBuffer(session.queue, out, CL_TRUE, 0, words * sizeof(cl_int), values.data(),
                            0, nullptr, nullptr));
  for (const cl_int value : values) {
    std::printf("%d ", value);
  }
  release({in, zeros});
  clReleaseKernel(kernel);
  clReleaseProgram(program);
}
