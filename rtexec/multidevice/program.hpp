#pragma once

// A program's source, and what is built from it for other devices and for slices.

#include <map>
#include <optional>

#include "rtexec/kernels/slicing/slice_form.hpp"
#include "rtexec/multidevice/device_set.hpp"

namespace tactus::multidevice {

/// Hold the launch-order lock.
class Program {
 public:
  Program(DeviceSet& device_set, std::shared_ptr<ContextQueue> primary, summary::Request text,
          bool is_from_binary);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  const summary::Request& text() const {
    return text_;
  }

  ContextQueue& primary() const {
    return *primary_;
  }

  bool may_include_files() const;
  void analyse_once();
  /// Throws a Refusal if there is none that holds for all devices.
  const summary::Kernel& summary_of(const std::string& kernel);
  /// Builds it the first time. Throws a Refusal if that fails.
  cl_kernel kernel_on(std::size_t device, const slicing::SliceForm& form, const std::string& name);

 private:
  struct Build {
    cl_program program = nullptr;
    cl_int code = CL_SUCCESS;
    std::map<std::string, cl_kernel> kernels;
  };

  summary::Program analyse() const;
  std::string run_probe(std::size_t device, const access::MacroProbe& probe) const;
  void check_includes() const;
  Build build(std::size_t device, const slicing::SliceForm& form);

  DeviceSet& device_set_;
  std::shared_ptr<ContextQueue> primary_;
  summary::Request text_;
  bool is_from_binary_;
  std::optional<summary::Program> summary_;
  std::map<std::pair<std::size_t, std::string>, Build> builds_;
};

}  // namespace tactus::multidevice
