#pragma once

// The echo step as one would write it without Tactus: buffers and arguments are set once, and only
// the last call waits. Nothing here goes through the executor; CUDA's table only finds its
// functions.

#include "core/device/cuda/compiler.hpp"
#include "core/device/cuda/context.hpp"
#include "tests/hosts/host.hpp"

namespace plain {

constexpr std::size_t floats = 32;
constexpr std::size_t bytes = floats * sizeof(float);
constexpr const char* source = R"(
__kernel void echo(__global const float* in, __global float* out) {
  out[get_global_id(0)] = 2.0f * in[get_global_id(0)];
})";

class OpenclStep {
 public:
  OpenclStep() {
    const char* text = source;
    cl_program program = clCreateProgramWithSource(session_.context, 1, &text, nullptr, nullptr);
    host::check(clBuildProgram(program, 1, &session_.device, "", nullptr, nullptr));
    kernel_ = clCreateKernel(program, "echo", nullptr);
    clReleaseProgram(program);
    host::check(clSetKernelArg(kernel_, 0, sizeof(cl_mem), &input_));
    host::check(clSetKernelArg(kernel_, 1, sizeof(cl_mem), &output_));
  }

  OpenclStep(const OpenclStep&) = delete;
  OpenclStep& operator=(const OpenclStep&) = delete;

  ~OpenclStep() {
    host::release({input_, output_});
    clReleaseKernel(kernel_);
  }

  void operator()() {
    cl_command_queue queue = session_.queue;
    clEnqueueWriteBuffer(queue, input_, CL_FALSE, 0, bytes, in.data(), 0, nullptr, nullptr);
    clEnqueueNDRangeKernel(queue, kernel_, 1, nullptr, &floats, nullptr, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, output_, CL_TRUE, 0, bytes, out.data(), 0, nullptr, nullptr);
  }

  std::array<float, floats> in{};
  std::array<float, floats> out{};

 private:
  host::Session session_;
  cl_mem input_ = session_.buffer(floats);
  cl_mem output_ = session_.buffer(floats);
  cl_kernel kernel_ = nullptr;
};

namespace cuda = tactus::device::cuda;

/// All that it makes goes with its context.
class CudaSteps {
 public:
  CudaSteps() {
    int major = 0;
    int minor = 0;
    api_.get_device_attribute(&major, cuda::DeviceAttribute::capability_major, 0);
    api_.get_device_attribute(&minor, cuda::DeviceAttribute::capability_minor, 0);
    const std::string binary = cuda::compile_to_binary(R"(
      extern "C" __global__ void echo(const float* in, float* out) {
        out[threadIdx.x] = 2.0f * in[threadIdx.x];
      })",
                                                       "", 10 * major + minor);
    cuda::ModuleHandle module = nullptr;
    check(api_.load_module(&module, binary.data()));
    check(api_.get_function(&function_, module, "echo"));
    check(api_.create_stream(&stream_, 1));
    check(api_.allocate(&input_, bytes));
    check(api_.allocate(&output_, bytes));

    constexpr unsigned mapped = 2;
    void* memory = nullptr;
    cuda::Pointer address = 0;
    check(api_.allocate_host(&memory, 2 * bytes, mapped));
    check(api_.get_device_pointer(&address, memory, 0));
    mapped_in = {static_cast<float*>(memory), floats};
    mapped_out = {static_cast<float*>(memory) + floats, floats};
    cuda::GraphHandle graph = nullptr;
    check(api_.begin_capture(stream_, 1));
    launch(address, address + bytes);
    check(api_.end_capture(stream_, &graph));
    check(api_.instantiate_graph(&graph_, graph, 0));
  }

  void copy_launch_copy() {
    api_.copy_to_device(input_, in.data(), bytes, stream_);
    launch(input_, output_);
    api_.copy_to_host(out.data(), output_, bytes, stream_);
    api_.synchronise_stream(stream_);
  }

  void launch_graph() {
    api_.launch_graph(graph_, stream_);
    api_.synchronise_stream(stream_);
  }

  std::array<float, floats> in{};
  std::array<float, floats> out{};
  std::span<float> mapped_in;
  std::span<float> mapped_out;

 private:
  static void check(cuda::Result code) {
    cuda::check("plain CUDA", code);
  }

  void launch(cuda::Pointer from, cuda::Pointer to) {
    std::array<void*, 2> arguments{&from, &to};
    api_.launch(function_, 1, 1, 1, floats, 1, 1, 0, stream_, arguments.data(), nullptr);
  }

  const cuda::Driver& api_ = cuda::driver();
  cuda::Context context_{0};
  cuda::Current current_{context_};
  cuda::FunctionHandle function_ = nullptr;
  cuda::StreamHandle stream_ = nullptr;
  cuda::ReadyGraphHandle graph_ = nullptr;
  cuda::Pointer input_ = 0;
  cuda::Pointer output_ = 0;
};

}  // namespace plain
