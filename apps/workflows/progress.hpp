#pragma once

#include <functional>
#include <string_view>

namespace tactus::workflows {

/// How a workflow says what cannot wait for its result. By default nobody listens.
struct Progress {
  using Listener = std::function<void(std::string_view text)>;

  /// A line that stays, such as a warning before long work.
  Listener notify = [](std::string_view /*text*/) {};
  /// A line that replaces the last one. An empty one erases it.
  Listener show_status = [](std::string_view /*text*/) {};
};

}  // namespace tactus::workflows
