#pragma once

// How to launch the kernels of split_kernels.cl, on buffers of n by n words.

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>

#include "tests/hosts/host.hpp"

namespace host {

using Words = std::vector<cl_uint>;
using Sizes = std::array<std::size_t, 3>;

struct KernelCase {
  std::string name;
  cl_uint dimensions = 1;
  Sizes global{1, 1, 1};
  Sizes local{32, 1, 1};
  Sizes offset{};
  /// Whether the halves of its range are found to write ranges that do not meet.
  bool writes_apart = true;
};

/// `n` is a multiple of 64.
inline std::vector<KernelCase> kernel_cases(std::size_t n) {
  const auto row = [](const char* name, std::size_t items, bool writes_apart = true) {
    return KernelCase{.name = name, .global = {items, 1, 1}, .writes_apart = writes_apart};
  };
  const auto square = [n](const char* name) { return KernelCase{name, 2, {n, n, 1}, {8, 8, 1}}; };
  return {row("axpy", n * n),
          row("guarded", n * n),
          row("vectors", n * n / 4),
          row("vector_stores", n * n / 4),
          row("bytes", n * n),
          row("reversed", n * n),
          row("strided", n * n / 2),
          row("gemv", n),
          square("gemm"),
          square("tiled_gemm"),
          row("triangle", n),
          row("walking_pointer", n),
          {"rows_in_turn", 2, {n, n / 4, 1}, {8, 2, 1}},
          row("stencil1", n * n),
          square("stencil2"),
          {"stencil3", 3, {n / 4, n / 4, 16}, {8, 4, 1}},
          {"transpose", 2, {n, n, 1}, {8, 8, 1}, {}, false},
          row("grid_stride", 256, false),
          row("blocks", 256),
          row("reduce", n * n),
          row("local_histogram", n * n),
          row("gather", n * n),
          row("scatter", n * n, false),
          {"ids", 2, {n, n, 1}, {8, 4, 1}, {3, 5, 0}},
          row("wrapping", n * n),
          row("either", n * n),
          row("histogram", n * n, false),
          row("spin", n * n)};
}

inline std::string kernel_source() {
  std::ifstream file(TACTUS_SOURCE_DIR "/tests/hosts/split_kernels.cl");
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Of a, b and out.
inline std::array<Words, 3> make_contents(std::size_t n, unsigned seed) {
  std::mt19937 random(seed);
  std::array<Words, 3> contents{Words(n * n), Words(n * n), Words(n * n)};
  std::ranges::generate(contents[0], std::ref(random));
  std::iota(contents[1].begin(), contents[1].end(), 0);
  std::ranges::shuffle(contents[1], random);
  std::ranges::generate(contents[2], std::ref(random));
  return contents;
}

/// A session that has those kernels.
class KernelSession : public Session {
 public:
  KernelSession() {
    const std::string text = kernel_source();
    const char* start = text.c_str();
    kernels = clCreateProgramWithSource(context, 1, &start, nullptr, nullptr);
    check(clBuildProgram(kernels, 1, &device, "", nullptr, nullptr));
  }

  KernelSession(const KernelSession&) = delete;
  KernelSession& operator=(const KernelSession&) = delete;

  ~KernelSession() {
    clReleaseProgram(kernels);
  }

  std::array<cl_mem, 3> upload(std::array<Words, 3> contents) const {
    std::array<cl_mem, 3> buffers{};
    std::ranges::transform(contents, buffers.begin(), [&](Words& words) {
      return buffer(words.size(), CL_MEM_COPY_HOST_PTR, words.data());
    });
    return buffers;
  }

  cl_kernel bind(const KernelCase& shape, const std::array<cl_mem, 3>& buffers,
                 std::size_t n) const {
    cl_kernel kernel = clCreateKernel(kernels, shape.name.c_str(), nullptr);
    for (cl_uint place = 0; place < buffers.size(); ++place) {
      check(clSetKernelArg(kernel, place, sizeof(cl_mem), &buffers.at(place)));
    }
    const auto side = static_cast<cl_int>(n);
    check(clSetKernelArg(kernel, 3, sizeof side, &side));
    return kernel;
  }

  cl_int launch(const KernelCase& shape, const std::array<cl_mem, 3>& buffers, std::size_t n,
                cl_event wait = nullptr, cl_event* event = nullptr) const {
    cl_kernel kernel = bind(shape, buffers, n);
    const cl_int code = clEnqueueNDRangeKernel(
        queue, kernel, shape.dimensions, shape.offset.data(), shape.global.data(),
        shape.local[0] == 0 ? nullptr : shape.local.data(), wait != nullptr ? 1 : 0,
        wait != nullptr ? &wait : nullptr, event);
    clReleaseKernel(kernel);
    return code;
  }

  Words download(cl_mem memory, std::size_t count) const {
    Words words(count);
    check(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, count * sizeof(cl_uint), words.data(), 0,
                              nullptr, nullptr));
    return words;
  }

  cl_program kernels = nullptr;
};

}  // namespace host
