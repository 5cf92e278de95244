#include "core/device/opencl/program.hpp"

#include <algorithm>
#include <regex>

#include "core/base/fail.hpp"
#include "core/device/opencl/memory.hpp"

namespace tactus::device::opencl {
namespace {

Space space_of(cl_kernel_arg_address_qualifier qualifier) {
  switch (qualifier) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL:
      return Space::global;
    case CL_KERNEL_ARG_ADDRESS_CONSTANT:
      return Space::constant;
    case CL_KERNEL_ARG_ADDRESS_LOCAL:
      return Space::local;
    default:
      return Space::value;
  }
}

Parameter describe_parameter(cl_kernel kernel, cl_uint index) {
  const auto get = api().clGetKernelArgInfo;
  cl_kernel_arg_address_qualifier qualifier = 0;
  check("clGetKernelArgInfo",
        get(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof qualifier, &qualifier, nullptr));
  std::string type_name = query_text(get, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  type_name.erase(type_name.find_last_not_of("* ") + 1);
  // Only images and pipes have such a qualifier, which shows them even behind a typedef.
  const auto access =
      query<cl_kernel_arg_access_qualifier>(get, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  const bool is_object = (access != 0 && access != CL_KERNEL_ARG_ACCESS_NONE) ||
                         type_name == "sampler_t" || type_name == "queue_t";
  return {query_text(get, kernel, index, CL_KERNEL_ARG_NAME), type_name,
          is_object ? Space::object : space_of(qualifier)};
}

/// Drivers call the source by a temporary file's name, "<kernel>" or "input.cl", and ignore #line.
std::string name_the_source(const std::string& log) {
  static const std::regex driver_name(
      R"((<kernel>|\binput\.cl|[^ \n=]{0,200}tempfile_\w{1,20}\.cl):)");
  return std::regex_replace(log, driver_name, "source:");
}

class OpenclProgram final : public Program {
 public:
  OpenclProgram(Owned<cl_program> handle, cl_device_id device)
      : handle_(std::move(handle)), device_(device) {}

  std::unique_ptr<Kernel> kernel(const std::string& name) override {
    cl_int code = CL_SUCCESS;
    cl_kernel handle = api().clCreateKernel(handle_.get(), name.c_str(), &code);
    if (code == CL_INVALID_KERNEL_NAME) {
      std::string names =
          query_text(api().clGetProgramInfo, handle_.get(), CL_PROGRAM_KERNEL_NAMES);
      std::ranges::replace(names, ';', ' ');
      fail("the source has no kernel '{}'; it has: {}", name, names.empty() ? "none" : names);
    }
    check("clCreateKernel", code);
    return std::make_unique<OpenclKernel>(handle, device_);
  }

 private:
  Owned<cl_program> handle_;
  cl_device_id device_;
};

}  // namespace

OpenclKernel::OpenclKernel(cl_kernel handle, cl_device_id device)
    : handle_(handle, api().clReleaseKernel) {
  const auto ask = [&](cl_kernel_work_group_info key, auto& value) {
    check("clGetKernelWorkGroupInfo",
          api().clGetKernelWorkGroupInfo(handle, device, key, sizeof value, &value, nullptr));
  };
  ask(CL_KERNEL_WORK_GROUP_SIZE, max_group_size_);
  ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, required_group_size_);
  cl_uint count = 0;
  check("clGetKernelInfo",
        api().clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr));
  for (cl_uint index = 0; index < count; ++index) {
    parameters_.push_back(describe_parameter(handle, index));
  }
}

const std::vector<Parameter>& OpenclKernel::parameters() const {
  return parameters_;
}

std::size_t OpenclKernel::max_group_size() const {
  return max_group_size_;
}

std::array<std::size_t, 3> OpenclKernel::required_group_size() const {
  return required_group_size_;
}

void OpenclKernel::set_buffer(unsigned index, Buffer& buffer) {
  check("clSetKernelArg", static_cast<OpenclBuffer&>(buffer).bind(handle(), index));
}

void OpenclKernel::set_local(unsigned index, std::size_t bytes) {
  check("clSetKernelArg", api().clSetKernelArg(handle(), index, bytes, nullptr));
}

Status OpenclKernel::set_value(unsigned index, std::span<const std::byte> value) noexcept {
  return status_of("clSetKernelArg",
                   api().clSetKernelArg(handle(), index, value.size(), value.data()));
}

cl_kernel OpenclKernel::handle() const noexcept {
  return handle_.get();
}

std::unique_ptr<Program> compile_program(cl_context context, cl_device_id device,
                                         const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  cl_int code = CL_SUCCESS;
  Owned<cl_program> program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &code),
                            api().clReleaseProgram);
  check("clCreateProgramWithSource", code);
  const std::string all_options = "-cl-kernel-arg-info " + options;
  code = api().clBuildProgram(program.get(), 1, &device, all_options.c_str(), nullptr, nullptr);
  if (code == CL_INVALID_BUILD_OPTIONS) {
    fail("the kernel compiler refuses the options '{}'", options);
  }
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    std::string log =
        query_text(api().clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
    log.erase(log.find_last_not_of('\n') + 1);
    fail("the kernel source does not compile:\n{}", name_the_source(log));
  }
  check("clBuildProgram", code);
  return std::make_unique<OpenclProgram>(std::move(program), device);
}

}  // namespace tactus::device::opencl
