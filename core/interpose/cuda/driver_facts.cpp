#include "core/interpose/cuda/driver_facts.hpp"

#include "core/base/clock.hpp"
#include "core/base/nvidia_version.hpp"

namespace tactus::cuda {
namespace {

/// Returns false if the driver cannot tell, which is not the same as there being none.
bool list_parameters(FindFunction find, const char* getter, Handle kernel,
                     std::vector<std::size_t>& sizes) {
  constexpr std::size_t most_parameters = 4096;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  Result result = success;
  while (sizes.size() < most_parameters &&
         (result = ask(find, getter, kernel, sizes.size(), &offset, &bytes)) == success) {
    sizes.push_back(bytes);
  }
  return result == error_invalid_value;
}

}  // namespace

DriverFacts::DriverFacts(FindFunction find)
    : find_(find),
      get_current_context_(reinterpret_cast<Result (*)(Handle*)>(find("cuCtxGetCurrent"))),
      get_attributes_(reinterpret_cast<decltype(get_attributes_)>(find("cuPointerGetAttributes"))) {
}

Handle DriverFacts::current_context() const {
  Handle context = nullptr;
  if (get_current_context_ != nullptr) {
    get_current_context_(&context);
  }
  return context;
}

Handle DriverFacts::context_of(Handle stream) const {
  Handle context = nullptr;
  return ask(find_, "cuStreamGetCtx", stream, &context) == success ? context : nullptr;
}

bool DriverFacts::is_host_address(Handle address) const {
  constexpr int memory_type_key = 2;
  constexpr unsigned pinned_type = 1;
  // Ordinary host memory, of which the driver knows nothing, has the type 0.
  unsigned type = 0;
  void* value = &type;
  return get_attributes_ != nullptr &&
         get_attributes_(1, &memory_type_key, &value, address) == success && type <= pinned_type;
}

int DriverFacts::current_device() const {
  int device = 0;
  ask(find_, "cuCtxGetDevice", &device);
  return device;
}

unsigned DriverFacts::attribute(int key, int device) const {
  int value = 0;
  ask(find_, "cuDeviceGetAttribute", &value, key, device);
  return static_cast<unsigned>(value);
}

unsigned DriverFacts::capability() const {
  constexpr int major_key = 75;
  constexpr int minor_key = 76;
  const int device = current_device();
  return 10 * attribute(major_key, device) + attribute(minor_key, device);
}

std::optional<std::uint64_t> DriverFacts::stack_limit() const {
  std::size_t bytes = 0;
  return ask(find_, "cuCtxGetLimit", &bytes, stack_size_limit) == success ? std::optional(bytes)
                                                                          : std::nullopt;
}

std::uint64_t DriverFacts::local_bytes(Handle kernel) const {
  constexpr int local_size_key = 3;
  int bytes = 0;
  if (ask(find_, "cuFuncGetAttribute", &bytes, local_size_key, kernel) != success) {
    ask(find_, "cuKernelGetAttribute", &bytes, local_size_key, kernel, current_device());
  }
  return static_cast<unsigned>(bytes);
}

bool DriverFacts::was_unloaded(Handle kernel) const {
  constexpr int unloaded_state = 0;
  constexpr int lazy_mode = 2;
  int answer = 0;
  if (ask(find_, "cuFuncIsLoaded", &answer, kernel) == success) {
    return answer == unloaded_state;
  }
  // On a driver without that question, a function has been loaded when it was looked up.
  Handle found = nullptr;
  auto* const get_function =
      reinterpret_cast<Result (*)(Handle*, Handle)>(find_("cuKernelGetFunction"));
  if (get_function == nullptr || ask(find_, "cuFuncGetModule", &found, kernel) == success ||
      ask(find_, "cuModuleGetLoadingMode", &answer) != success || answer != lazy_mode) {
    return false;
  }
  // There is no such question for a library's kernel. On an H200 this call takes 7 us to load the
  // smallest, and 0.3 us if it has nothing to do.
  constexpr Nanoseconds least_load(4000);
  const Nanoseconds start = monotonic_now();
  return get_function(&found, kernel) == success && monotonic_now() - start >= least_load;
}

ContextFacts DriverFacts::describe_current_context() const {
  constexpr int multiprocessors_key = 16;
  constexpr int threads_in_one_key = 39;
  const int device = current_device();
  ContextFacts facts = describe_device(device);
  facts.stack_threads =
      std::uint64_t{attribute(multiprocessors_key, device)} * attribute(threads_in_one_key, device);
  facts.default_stack_bytes = stack_limit().value_or(0);
  return facts;
}

ContextFacts DriverFacts::describe_device(int device) const {
  constexpr std::uint64_t least_alignment = 256;
  constexpr int integrated_key = 18;
  int version = 0;
  std::array<char, 256> name{};
  std::array<char, 32> address{};
  ask(find_, "cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
  ask(find_, "cuDeviceGetPCIBusId", address.data(), static_cast<int>(address.size()), device);
  ask(find_, "cuDriverGetVersion", &version);
  ContextFacts facts{.device_name = name.data(),
                     .driver_version = nvidia_module_version(),
                     .devices = 1,
                     .alignment_bytes = least_alignment,
                     .shares_host_memory = attribute(integrated_key, device) != 0,
                     .api = trace::Api::cuda,
                     .pci_address = address.data()};
  if (facts.driver_version.empty()) {
    facts.driver_version =
        std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  }
  return facts;
}

Handle DriverFacts::last_primary_context(int device) {
  const std::lock_guard lock(mutex_);
  const auto found = primary_contexts_.find(device);
  return found == primary_contexts_.end() ? nullptr : found->second;
}

const KernelFacts& DriverFacts::kernel(Handle handle) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = kernels_.find(handle); known != kernels_.end()) {
      return *known->second;
    }
  }
  // A launch takes either sort of handle, and each of these refuses the other sort.
  KernelFacts facts;
  const char* name = nullptr;
  const bool is_function = ask(find_, "cuFuncGetName", &name, handle) == success;
  if (is_function || ask(find_, "cuKernelGetName", &name, handle) == success) {
    facts.knows_parameters =
        list_parameters(find_, is_function ? "cuFuncGetParamInfo" : "cuKernelGetParamInfo", handle,
                        facts.parameter_bytes);
  }
  const std::lock_guard lock(mutex_);
  if (name != nullptr) {
    facts.name = names_.insert(name).first->c_str();
  }
  return *(kernels_[handle] = &*all_kernels_.insert(std::move(facts)).first);
}

void DriverFacts::forget_kernels() {
  const std::lock_guard lock(mutex_);
  kernels_.clear();
}

Handle DriverFacts::follow(const DestroyContext& request) {
  forget_kernels();
  return request.context;
}

Handle DriverFacts::follow(const UnloadModule& /*request*/) {
  forget_kernels();
  return nullptr;
}

Handle DriverFacts::follow(const RetainPrimaryContext& request) {
  const std::lock_guard lock(mutex_);
  primary_contexts_[request.device] = *request.context;
  return nullptr;
}

Handle DriverFacts::follow(const ReleasePrimaryContext& request) {
  unsigned flags = 0;
  int is_active = 1;
  ask(find_, "cuDevicePrimaryCtxGetState", request.device, &flags, &is_active);
  if (is_active != 0) {
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  kernels_.clear();
  return primary_contexts_[request.device];
}

}  // namespace tactus::cuda
