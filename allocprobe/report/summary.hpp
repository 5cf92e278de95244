#pragma once

// A profile in words. The terminal and the page show the same rows.

#include "allocprobe/report/costs.hpp"

namespace tactus::allocprobe {

std::string device_text(const Profile& profile);
/// "unknown", or "-" where the property does not apply.
std::string value_text(const Property& property, const Profile& profile);

std::string operation_label(const Latency& latency);
std::string size_label(const Latency& latency);
std::string source_label(const Latency& latency);

/// Label, value and evidence: the properties, and then the validation.
Rows property_rows(const Profile& profile);
/// With a heading row, or empty.
Rows latency_rows(const Profile& profile);
std::vector<std::string> notes_on(const Profile& profile);

std::string summarise(const Profile& profile, std::span<const Request> requests = {});

}  // namespace tactus::allocprobe
