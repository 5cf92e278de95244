#pragma once

#include <nlohmann/json.hpp>

#include "core/formats/json_file.hpp"

namespace tactus {

/// What is unknown is written as null.
template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json(nullptr);
}

}  // namespace tactus
