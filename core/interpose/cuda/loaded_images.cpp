#include "core/interpose/cuda/loaded_images.hpp"

#include <fstream>
#include <iterator>

#include "core/device/cuda/code_image.hpp"

namespace tactus::cuda {

using device::cuda::image_at;
using device::cuda::StackAnalysis;

LoadedImages::Analysis LoadedImages::analyse(std::string_view image) const {
  return std::make_shared<StackAnalysis>(image, facts_.capability());
}

void LoadedImages::follow(const LoadModule& request) {
  auto image = std::make_shared<Image>();
  if (request.path != nullptr) {
    std::ifstream file(request.path, std::ios::binary);
    image->analysis = analyse(std::string(std::istreambuf_iterator<char>(file), {}));
  } else if (device::cuda::is_embedded_image(request.image)) {
    image->embedded = request.image;
  } else {
    image->analysis = analyse(image_at(request.image));
  }
  const std::lock_guard lock(mutex_);
  images_[*request.module] = std::move(image);
}

void LoadedImages::follow(const FindCode& request) {
  // The runtime finds a kernel's function again before some launches.
  const std::lock_guard lock(mutex_);
  const auto within = images_.find(request.within);
  const std::shared_ptr<Image> none;
  const std::shared_ptr<Image>& image = within != images_.end() ? within->second : none;
  if (std::shared_ptr<Image>& known = images_[*request.found]; known != image) {
    known = image;
  }
}

void LoadedImages::follow(const UnloadModule& request) {
  const std::shared_ptr<Image> image = find_image(request.module);
  const std::lock_guard lock(mutex_);
  std::erase_if(images_, [&](const auto& entry) { return entry.second == image; });
}

std::shared_ptr<LoadedImages::Image> LoadedImages::find_image(Handle code) {
  const std::lock_guard lock(mutex_);
  const auto found = images_.find(code);
  return found == images_.end() ? nullptr : found->second;
}

KernelCode LoadedImages::read(Handle kernel) {
  // The driver is asked first: a handle that ended with its context may now mean other code.
  Handle owner = nullptr;
  if (ask(find_, "cuFuncGetModule", &owner, kernel) != success) {
    ask(find_, "cuKernelGetLibrary", &owner, kernel);
  }
  std::shared_ptr<Image> image = find_image(owner);
  image = image ? image : find_image(kernel);
  const KernelFacts& facts = facts_.kernel(kernel);
  if (!image) {
    return {StackAnalysis().doubt_about(facts.name)};
  }
  std::unique_lock lock(mutex_);
  Analysis analysis = image->analysis;
  if (!analysis) {
    lock.unlock();
    analysis = analyse(image_at(image->embedded));
    lock.lock();
    image->analysis = analysis;
  }
  // Drivers that list no parameters tell no names either.
  const bool is_named = facts.knows_parameters || analysis->knows_all_kernels();
  return {is_named ? analysis->doubt_about(facts.name) : "may be one that recurses",
          analysis->uses_heap()};
}

}  // namespace tactus::cuda
