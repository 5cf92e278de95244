#pragma once

#include "core/device/opencl/api.hpp"

namespace tactus::device::opencl {

class OpenclKernel final : public Kernel {
 public:
  OpenclKernel(cl_kernel handle, cl_device_id device);

  const std::vector<Parameter>& parameters() const override;
  std::size_t max_group_size() const override;
  std::array<std::size_t, 3> required_group_size() const override;
  void set_buffer(unsigned index, Buffer& buffer) override;
  void set_local(unsigned index, std::size_t bytes) override;
  Status set_value(unsigned index, std::span<const std::byte> value) noexcept override;
  cl_kernel handle() const noexcept;

 private:
  Owned<cl_kernel> handle_;
  std::vector<Parameter> parameters_;
  std::size_t max_group_size_ = 0;
  std::array<std::size_t, 3> required_group_size_{};
};

std::unique_ptr<Program> compile_program(cl_context context, cl_device_id device,
                                         const std::string& source, const std::string& options);

}  // namespace tactus::device::opencl
