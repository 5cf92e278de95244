#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

namespace tactus {

/// The release of NVIDIA's kernel module, such as "580.178.04", which is what NVML reports too.
/// Empty where the kernel does not tell.
inline std::string nvidia_module_version() {
  for (const char* const path : {"/sys/module/nvidia/version", "/proc/driver/nvidia/version"}) {
    std::array<char, 512> buffer{};
    const int file = ::open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
      continue;
    }
    const ssize_t length = ::read(file, buffer.data(), buffer.size());
    ::close(file);
    std::string_view text(buffer.data(), length > 0 ? length : 0);
    while (!text.empty()) {
      const std::string_view word = text.substr(0, text.find_first_of(" \n"));
      if (word.find('.') != word.npos && word.find_first_not_of("0123456789.") == word.npos) {
        return std::string(word);
      }
      text.remove_prefix(std::min(text.size(), word.size() + 1));
    }
  }
  return {};
}

}  // namespace tactus
