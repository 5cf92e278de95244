#pragma once

// What the injected library keeps between runs, and asks of `tactus run`. All may fail, which
// costs only the chance to split.

#include <optional>

#include "core/formats/kernel_summary.hpp"
#include "core/formats/multidevice_channel.hpp"

namespace tactus::multidevice {

std::optional<std::string> read_whole(const std::string& path);
std::string working_folder();

/// The key need not be short.
std::optional<std::string> read_cached(const MultiDeviceChannel& channel, std::string_view kind,
                                       std::string_view key);
void write_cached(const MultiDeviceChannel& channel, std::string_view kind, std::string_view key,
                  std::string_view bytes);

/// The encoded summary. Starting the helper ourselves would give the program a child that it does
/// not expect.
std::string ask_for_summary(const MultiDeviceChannel& channel, const summary::Request& request);

}  // namespace tactus::multidevice
