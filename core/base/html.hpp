#pragma once

#include <string>
#include <string_view>

namespace tactus {

/// Text from a driver or a file stays text, inside an element or a quoted attribute.
inline std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += "&#" + std::to_string(letter) + ";";
    }
  }
  return escaped;
}

}  // namespace tactus
