#pragma once

#include "allocprobe/report/costs.hpp"

namespace tactus::allocprobe {

/// One page with no script, that loads nothing.
std::string render_html(const ProfileSet& profiles, std::span<const Request> requests = {});

}  // namespace tactus::allocprobe
