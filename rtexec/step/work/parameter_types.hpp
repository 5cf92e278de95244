#pragma once

// What the types of kernels' parameters are. Drivers give only their names, typedefs and all.

#include <map>

#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

/// Of a scalar, or of a vector such as float4. Nothing for any other name.
std::optional<ElementType> element_named(std::string_view type_name);

struct TypeFacts {
  std::optional<ElementType> scalar;
  bool is_sampler = false;
  /// Known only for a type that is passed by value; otherwise 0.
  std::size_t bytes = 0;
};

using TypesByName = std::map<std::string, TypeFacts>;

/// Asks the device's compiler about those types whose names do not tell. That takes a build and a
/// launch, if there are any. They are left out if the compiler cannot answer.
TypesByName resolve_types(device::Device& device, const LoopDescription& loop,
                          const Kernels& kernels);

}  // namespace tactus::rtexec
