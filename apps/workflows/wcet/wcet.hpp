#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tactus::cli {

struct WcetOptions {
  std::string samples;
  std::string method = "auto";
  std::optional<std::size_t> block;
  std::vector<std::string> probabilities;
  std::string column;
  std::string unit;
  std::optional<unsigned> thread;
  std::size_t skip = 0;
  std::string deadline;
  std::string noise;
  std::string html;
};

}  // namespace tactus::cli
