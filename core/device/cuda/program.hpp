#pragma once

#include "core/device/cuda/context.hpp"
#include "core/device/cuda/signature.hpp"

namespace tactus::device::cuda {

using Module = std::shared_ptr<OpaqueModule>;

Module own_module(const Context& context, ModuleHandle module);

/// The size of each parameter. Nothing where the driver is too old to tell.
std::optional<std::vector<std::size_t>> parameter_sizes(FunctionHandle function);

class CudaKernel final : public Kernel {
 public:
  /// `offset_on_device` is where the module keeps the global offset, or 0 if it has none.
  CudaKernel(Module module, FunctionHandle function, Signature signature, Pointer offset_on_device);

  const std::vector<Parameter>& parameters() const override;
  std::size_t max_group_size() const override;
  std::array<std::size_t, 3> required_group_size() const override;
  void set_buffer(unsigned index, Buffer& buffer) override;
  void set_local(unsigned index, std::size_t bytes) override;
  Status set_value(unsigned index, std::span<const std::byte> value) noexcept override;

  /// The context must be current.
  Status launch(StreamHandle stream, const Range& range) noexcept;
  /// The same launch for a graph. It takes no global offset.
  Status describe(const Range& range, KernelNode& node) noexcept;

 private:
  struct Argument {
    std::vector<std::byte> bytes;
    /// Zero where the driver is too old to tell.
    std::size_t wanted_bytes = 0;
    std::size_t local_bytes = 0;
    bool is_set = false;
  };

  void prepare_arguments();
  unsigned attribute(FunctionAttribute key) const;
  Status set_offset(StreamHandle stream, const Range& range) noexcept;

  Signature signature_;
  Module module_;
  FunctionHandle function_ = nullptr;
  std::size_t max_group_size_ = 0;
  std::size_t local_bytes_ = 0;
  std::vector<Argument> arguments_;
  std::vector<void*> argument_addresses_;
  Pointer offset_on_device_ = 0;
  std::array<std::size_t, 3> offset_{};
  bool write_may_be_pending_ = false;
  bool read_by_other_streams_ = false;
  StreamHandle last_stream_ = nullptr;
};

/// The source is CUDA C++ or OpenCL C.
std::unique_ptr<Program> compile_program(const Context& context, const std::string& source,
                                         const std::string& options);

}  // namespace tactus::device::cuda
