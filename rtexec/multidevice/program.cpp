#include "rtexec/multidevice/program.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/interpose/guest.hpp"
#include "rtexec/multidevice/cache.hpp"

namespace tactus::multidevice {
namespace {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

}  // namespace

Program::Program(DeviceSet& device_set, std::shared_ptr<ContextQueue> primary,
                 summary::Request text, bool is_from_binary)
    : device_set_(device_set),
      primary_(std::move(primary)),
      text_(std::move(text)),
      is_from_binary_(is_from_binary) {}

Program::~Program() {
  for (const auto& [key, build] : builds_) {
    for (const auto& [name, kernel] : build.kernels) {
      device_set_.calls.clReleaseKernel(kernel);
    }
    if (build.program != nullptr) {
      device_set_.calls.clReleaseProgram(build.program);
    }
  }
}

std::string Program::run_probe(std::size_t device, const access::MacroProbe& probe) const {
  const OwnAllocations own;
  const opencl::Dispatch& calls = device_set_.calls;
  ContextQueue& target = device_set_.queue_on(device, *primary_);
  const char* source = probe.source.c_str();
  cl_int code = CL_SUCCESS;
  const Owned<cl_program> program(
      calls.clCreateProgramWithSource(target.context(), 1, &source, nullptr, &code),
      calls.clReleaseProgram);
  check("clCreateProgramWithSource", code);
  check("clBuildProgram",
        calls.clBuildProgram(program.get(), 1, &device_set_.members()[device].device,
                             probe.options.c_str(), nullptr, nullptr));
  const Owned<cl_kernel> kernel(
      calls.clCreateKernel(program.get(), access::MacroProbe::kernel, &code),
      calls.clReleaseKernel);
  check("clCreateKernel", code);
  std::string text(access::MacroProbe::buffer_bytes, '\0');
  // Over our own memory, which a pool neither serves nor counts as a miss of its plan.
  cl_mem memory =
      calls.clCreateBuffer(target.context(), CL_MEM_USE_HOST_PTR, text.size(), text.data(), &code);
  check("clCreateBuffer", code);
  const Owned<cl_mem> buffer(memory, calls.clReleaseMemObject);
  check("clSetKernelArg", calls.clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &memory));
  const std::size_t one = 1;
  check("clEnqueueNDRangeKernel",
        calls.clEnqueueNDRangeKernel(target.queue(), kernel.get(), 1, nullptr, &one, &one, 0,
                                     nullptr, nullptr));
  std::string answer(text.size(), '\0');
  check("clEnqueueReadBuffer",
        calls.clEnqueueReadBuffer(target.queue(), memory, CL_TRUE, 0, answer.size(), answer.data(),
                                  0, nullptr, nullptr));
  return answer;
}

summary::Program Program::analyse() const {
  const auto summarise = [&](const summary::Request& request) {
    return summary::decode_program(ask_for_summary(device_set_.channel, request));
  };
  summary::Program program;
  for (std::size_t device = 0; device < device_set_.members().size(); ++device) {
    const Member& member = device_set_.members()[device];
    summary::Request request = text_;
    request.extensions = member.extensions;
    request.opencl_version = member.opencl_version;
    summary::Program found = device_set_.macros[member.identity].summary_of(
        request, summarise,
        [&](const access::MacroProbe& probe) { return run_probe(device, probe); });
    if (!found.failure.empty()) {
      return found;
    }
    if (device > 0 && summary::encode(found) != summary::encode(program)) {
      return {.failure = "its source means different things on these devices"};
    }
    program = std::move(found);
  }
  if (!program.includes.empty() && is_from_binary_) {
    return {.failure = "it came as a binary, and the files that it includes may have changed"};
  }
  return program;
}

bool Program::may_include_files() const {
  return !is_from_binary_ && (text_.source + text_.options).find("include") != std::string::npos;
}

void Program::analyse_once() {
  if (!summary_) {
    summary_ = analyse();
  }
}

const summary::Kernel& Program::summary_of(const std::string& kernel) {
  analyse_once();
  const summary::Kernel* const found = summary_->find(kernel);
  if (found == nullptr) {
    throw Refusal(summary_->failure.empty() ? "the analysis does not find it in its source"
                                            : summary_->failure);
  }
  return *found;
}

void Program::check_includes() const {
  for (const summary::IncludedFile& file : summary_->includes) {
    const auto bytes = read_whole(file.path);
    if (!bytes || digest(*bytes) != file.digest || working_folder() != text_.folder) {
      throw Refusal(file.path + " or the working folder has changed since it was built");
    }
  }
}

Program::Build Program::build(std::size_t device, const slicing::SliceForm& form) {
  const device::KernelSource sliced = form.source(text_.source, text_.options, device);
  if (!sliced.obstacle.empty()) {
    throw Refusal(sliced.obstacle);
  }
  const char* text = sliced.text.c_str();
  Build made;
  made.program = device_set_.calls.clCreateProgramWithSource(
      device_set_.queue_on(device, *primary_).context(), 1, &text, nullptr, &made.code);
  if (made.code == CL_SUCCESS) {
    // The program has had its warnings once.
    const std::string options = sliced.options + " -w";
    made.code = device_set_.calls.clBuildProgram(
        made.program, 1, &device_set_.members()[device].device, options.c_str(), nullptr, nullptr);
  }
  return made;
}

cl_kernel Program::kernel_on(std::size_t device, const slicing::SliceForm& form,
                             const std::string& name) {
  constexpr std::size_t most_builds = 64;
  auto found = builds_.find({device, form.id_functions()});
  if (found == builds_.end()) {
    if (builds_.size() == most_builds) {
      throw Refusal("each of its many ranges would need a build of its own");
    }
    check_includes();
    found = builds_.emplace(std::pair(device, form.id_functions()), build(device, form)).first;
  }
  Build& built = found->second;
  check("building it", built.code);
  if (!built.kernels.contains(name)) {
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = device_set_.calls.clCreateKernel(built.program, name.c_str(), &code);
    check("clCreateKernel", code);
    built.kernels[name] = kernel;
  }
  return built.kernels[name];
}

}  // namespace tactus::multidevice
