#pragma once

#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// One page with no script, that loads nothing.
std::string render_html(const ProfileSet& profiles);

}  // namespace tactus::allocprobe
