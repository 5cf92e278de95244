#include "core/interpose/opencl/kernel_table.hpp"

namespace tactus::opencl {

void KernelTable::add(cl_kernel kernel, std::string name) {
  const std::lock_guard lock(mutex_);
  kernels_[kernel] = {.name = names_.insert(std::move(name)).first->c_str()};
}

void KernelTable::add_clone(cl_kernel clone, cl_kernel original) {
  const std::lock_guard lock(mutex_);
  Entry copy = kernels_[original];
  copy.references = 1;
  kernels_[clone] = std::move(copy);
}

void KernelTable::retain(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(kernel);
  if (found != kernels_.end()) {
    ++found->second.references;
  }
}

void KernelTable::release(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(kernel);
  if (found != kernels_.end() && --found->second.references == 0) {
    kernels_.erase(found);
  }
}

void KernelTable::set_argument(cl_kernel kernel, cl_uint index, Use use) {
  const std::lock_guard lock(mutex_);
  std::vector<Use>& arguments = kernels_[kernel].arguments;
  if (index >= arguments.size()) {
    arguments.resize(index + 1);
  }
  arguments[index] = use;
}

void KernelTable::set_indirect(cl_kernel kernel, std::span<void* const> addresses) {
  const std::lock_guard lock(mutex_);
  std::vector<Use>& indirect = kernels_[kernel].indirect;
  indirect.clear();
  for (const void* address : addresses) {
    indirect.push_back({.memory = address, .is_address = true});
  }
}

void KernelTable::describe(cl_kernel kernel, Command& launch) {
  launch.kind = CommandKind::launch;
  launch.kernel = kernel;
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end()) {
    return;
  }
  const Entry& entry = found->second;
  launch.name = entry.name;
  launch.uses.reserve(entry.arguments.size() + entry.indirect.size());
  for (const Use& argument : entry.arguments) {
    if (argument.memory != nullptr) {
      launch.uses.push_back(argument);
    }
  }
  launch.uses.insert(launch.uses.end(), entry.indirect.begin(), entry.indirect.end());
}

std::vector<Use> KernelTable::arguments(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(kernel);
  return found == kernels_.end() ? std::vector<Use>{} : found->second.arguments;
}

}  // namespace tactus::opencl
