#pragma once

#include "core/formats/rewriting.hpp"

namespace tactus::rewriting {

Answer rewrite(const Request& request);

}  // namespace tactus::rewriting
