#include "core/device/cuda/program.hpp"

#include <algorithm>
#include <climits>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/device/cuda/compiler.hpp"
#include "core/device/cuda/dialect.hpp"
#include "core/device/cuda/memory.hpp"

namespace tactus::device::cuda {
namespace {

/// Room for a value whose size the driver does not tell, so that setting it takes no memory.
constexpr std::size_t largest_untold_bytes = 256;

/// Only the first axis of a grid may be longer.
constexpr std::size_t most_later_blocks = 65535;

/// Blocks must divide the range, because a kernel is not told where the range ends.
std::array<std::size_t, 3> choose_block(const Range& range, std::size_t most_threads) {
  constexpr std::size_t usual_threads = 256;
  std::array<std::size_t, 3> block{1, 1, 1};
  if (range.local[0] != 0) {
    std::copy_n(range.local.begin(), range.dimensions, block.begin());
    return block;
  }
  std::size_t room = std::min(most_threads, usual_threads);
  const bool is_tall = range.dimensions > 1 && range.global[1] > most_later_blocks;
  for (unsigned turn = 0; turn < std::min(range.dimensions, 2U); ++turn) {
    const unsigned axis = is_tall ? 1 - turn : turn;
    block[axis] = room;
    while (range.global[axis] % block[axis] != 0) {
      --block[axis];
    }
    room /= block[axis];
  }
  return block;
}

class CudaProgram final : public Program {
 public:
  CudaProgram(const Context& context, std::string binary, std::vector<Signature> signatures)
      : context_(context), binary_(std::move(binary)), signatures_(std::move(signatures)) {
    context.keep_stacks_for(binary_);
  }

  std::unique_ptr<Kernel> kernel(const std::string& name) override {
    const auto found = std::ranges::find(signatures_, name, &Signature::name);
    if (found == signatures_.end()) {
      std::string names;
      for (const Signature& signature : signatures_) {
        names += " " + signature.name;
      }
      fail("the source has no kernel '{}'; it has:{}", name, names.empty() ? " none" : names);
    }
    // Each kernel loads the binary for itself, so that it has a global offset of its own.
    const Current current(context_);
    ModuleHandle handle = nullptr;
    check("cuModuleLoadData", driver().load_module(&handle, binary_.data()));
    const Module module = own_module(context_, handle);
    FunctionHandle function = nullptr;
    const Result code = driver().get_function(&function, handle, name.c_str());
    if (code == error_not_found) {
      fail("the kernel '{}' must be declared __kernel, or extern \"C\" __global__", name);
    }
    check("cuModuleGetFunction", code);
    Pointer offset = 0;
    check("cuModuleGetGlobal",
          driver().get_global(&offset, nullptr, handle, "tactus_global_offset"));
    return std::make_unique<CudaKernel>(module, function, *found, offset);
  }

 private:
  const Context& context_;
  std::string binary_;
  std::vector<Signature> signatures_;
};

}  // namespace

Module own_module(const Context& context, ModuleHandle module) {
  return {module, [&context](ModuleHandle handle) {
            const Current current(context);
            // A launch of it may still be waiting in a stream.
            driver().synchronise_context();
            driver().unload_module(handle);
          }};
}

std::optional<std::vector<std::size_t>> parameter_sizes(FunctionHandle function) {
  if (driver().get_parameter == nullptr) {
    return std::nullopt;
  }
  std::vector<std::size_t> sizes;
  std::size_t place = 0;
  std::size_t bytes = 0;
  while (driver().get_parameter(function, sizes.size(), &place, &bytes) == success) {
    sizes.push_back(bytes);
  }
  return sizes;
}

CudaKernel::CudaKernel(Module module, FunctionHandle function, Signature signature,
                       Pointer offset_on_device)
    : signature_(std::move(signature)),
      module_(std::move(module)),
      function_(function),
      max_group_size_(attribute(FunctionAttribute::max_threads_per_block)),
      offset_on_device_(offset_on_device) {
  prepare_arguments();
}

void CudaKernel::prepare_arguments() {
  const std::size_t count = signature_.parameters.size();
  const std::vector<std::size_t> sizes =
      parameter_sizes(function_).value_or(std::vector<std::size_t>(count));
  if (sizes.size() != count) {
    fail("the kernel '{}' has {} parameters, but its source shows {}; write them without macros",
         signature_.name, sizes.size(), count);
  }
  for (const std::size_t bytes : sizes) {
    arguments_.push_back({.wanted_bytes = bytes});
  }
  for (Argument& argument : arguments_) {
    argument.bytes.resize(std::max(argument.wanted_bytes, largest_untold_bytes));
    argument_addresses_.push_back(argument.bytes.data());
  }
}

unsigned CudaKernel::attribute(FunctionAttribute key) const {
  int value = 0;
  check("cuFuncGetAttribute", driver().get_function_attribute(&value, key, function_));
  return value;
}

const std::vector<Parameter>& CudaKernel::parameters() const {
  return signature_.parameters;
}

std::size_t CudaKernel::max_group_size() const {
  return max_group_size_;
}

std::array<std::size_t, 3> CudaKernel::required_group_size() const {
  return signature_.required_group_size;
}

void CudaKernel::set_buffer(unsigned index, Buffer& buffer) {
  const Pointer pointer = pointer_of(buffer);
  device::check(set_value(index, std::as_bytes(std::span(&pointer, 1))));
}

void CudaKernel::set_local(unsigned index, std::size_t bytes) {
  constexpr std::size_t alignment = 16;
  if (index == arguments_.size()) {
    local_bytes_ = bytes;
    return;
  }
  arguments_.at(index).local_bytes = round_up(bytes, alignment);
  local_bytes_ = 0;
  for (unsigned place = 0; place < arguments_.size(); ++place) {
    if (arguments_[place].local_bytes > 0) {
      device::check(set_value(place, std::as_bytes(std::span(&local_bytes_, 1))));
      local_bytes_ += arguments_[place].local_bytes;
    }
  }
}

Status CudaKernel::set_value(unsigned index, std::span<const std::byte> value) noexcept {
  if (index >= arguments_.size()) {
    return {"setting an argument", "the kernel has no such parameter"};
  }
  Argument& argument = arguments_[index];
  if (value.size() > argument.bytes.size() ||
      (argument.wanted_bytes != 0 && value.size() != argument.wanted_bytes)) {
    return {"setting an argument", "the value's size is not the parameter's"};
  }
  std::ranges::copy(value, argument.bytes.begin());
  argument.is_set = true;
  return {};
}

Status CudaKernel::set_offset(StreamHandle stream, const Range& range) noexcept {
  const bool changes = range.offset != offset_;
  // One stream orders the constant's writes and its readers by itself; two do not.
  const bool is_other_stream = last_stream_ != nullptr && last_stream_ != stream;
  const bool others_may_read = is_other_stream || read_by_other_streams_;
  const bool must_wait = changes ? others_may_read : is_other_stream && write_may_be_pending_;
  if (must_wait) {
    if (const Result code = driver().synchronise_context(); code != success) {
      return status_of("cuCtxSynchronize", code);
    }
  }
  read_by_other_streams_ = others_may_read && !must_wait;
  write_may_be_pending_ = changes || (write_may_be_pending_ && !must_wait);
  last_stream_ = stream;
  if (!changes) {
    return {};
  }
  offset_ = range.offset;
  return status_of("cuMemcpyHtoDAsync", driver().copy_to_device(offset_on_device_, offset_.data(),
                                                                sizeof offset_, stream));
}

Status CudaKernel::describe(const Range& range, KernelNode& node) noexcept {
  if (!std::ranges::all_of(arguments_, &Argument::is_set)) {
    return {"cuLaunchKernel", "an argument is not set"};
  }
  if (range.dimensions < 1 || range.dimensions > 3) {
    return {"cuLaunchKernel", "a range has one to three dimensions"};
  }
  const std::array<std::size_t, 3> block = choose_block(range, max_group_size_);
  std::array<std::size_t, 3> grid{1, 1, 1};
  for (unsigned axis = 0; axis < range.dimensions; ++axis) {
    if (block[axis] == 0 || range.global[axis] % block[axis] != 0) {
      return {"cuLaunchKernel", "the work-group size does not divide the range"};
    }
    grid[axis] = range.global[axis] / block[axis];
    if (std::max(grid[axis], block[axis]) > INT_MAX) {
      return {"cuLaunchKernel", "the range is too large"};
    }
    if (axis > 0 && grid[axis] > most_later_blocks) {
      return {"cuLaunchKernel", "CUDA has at most 65,535 work-groups in the later dimensions"};
    }
  }
  node = {.function = function_,
          .shared_bytes = static_cast<unsigned>(local_bytes_),
          .arguments = argument_addresses_.data()};
  std::ranges::copy(grid, node.grid.begin());
  std::ranges::copy(block, node.block.begin());
  return {};
}

Status CudaKernel::launch(StreamHandle stream, const Range& range) noexcept {
  KernelNode node;
  Status status = describe(range, node);
  status = status.ok() ? set_offset(stream, range) : status;
  if (!status.ok()) {
    return status;
  }
  const auto& [function, grid, block, shared_bytes, arguments, extra] = node;
  return status_of("cuLaunchKernel",
                   driver().launch(function, grid[0], grid[1], grid[2], block[0], block[1],
                                   block[2], shared_bytes, stream, arguments, extra));
}

std::unique_ptr<Program> compile_program(const Context& context, const std::string& source,
                                         const std::string& options) {
  std::string binary =
      compile_to_binary(to_cuda_source(source), to_cuda_options(options), context.capability());
  return std::make_unique<CudaProgram>(context, std::move(binary), read_signatures(source));
}

}  // namespace tactus::device::cuda
