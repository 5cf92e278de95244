// The same in C++, through Khronos's bindings, a class, a lambda and vectors.

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <cstdio>
#include <memory>
#include <vector>

namespace {

constexpr std::size_t count = 1024;
constexpr std::size_t bytes = count * sizeof(float);

const std::string source = R"(
  kernel void blend(global float* from, global float* to) {
    to[get_global_id(0)] = from[get_global_id(0)] / 2 + 1;
  })";

class Chain {
 public:
  Chain(const cl::Context& context, const cl::Program& program)
      : kernel_(program, "blend"),
        current_(context, CL_MEM_READ_WRITE, bytes),
        next_(context, CL_MEM_READ_WRITE, bytes) {}

  void advance(const cl::CommandQueue& queue, const std::vector<cl::Event>& after) {
    kernel_.setArg(0, current_);
    kernel_.setArg(1, next_);
    queue.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(count), cl::NullRange, &after,
                               &last);
    std::swap(current_, next_);
  }

  const cl::Buffer& current() const {
    return current_;
  }

  cl::Event last;

 private:
  cl::Kernel kernel_;
  cl::Buffer current_;
  cl::Buffer next_;
};

}  // namespace

int main() try {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  platforms.at(0).getDevices(CL_DEVICE_TYPE_ALL, &devices);
  const cl::Context context(devices.at(0));
  const cl::CommandQueue queue(context, devices[0]);
  const cl::Program program(context, source);
  program.build();
  std::vector<std::unique_ptr<Chain>> chains;
  const auto add_chain = [&](float start) {
    chains.push_back(std::make_unique<Chain>(context, program));
    queue.enqueueFillBuffer(chains.back()->current(), start, 0, bytes);
  };
  add_chain(1);
  add_chain(2);
  for (int turn = 0; turn < 2; ++turn) {
    for (const auto& chain : chains) {
      chain->advance(queue, {});
    }
  }
  chains[0]->advance(queue, {chains[1]->last});
  queue.enqueueBarrierWithWaitList();
  std::vector<float> result(count);
  queue.enqueueReadBuffer(chains[1]->current(), CL_TRUE, 0, bytes, result.data());
  std::printf("%g\n", result[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
