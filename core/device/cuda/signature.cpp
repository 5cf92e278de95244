#include "core/device/cuda/signature.hpp"

#include <algorithm>
#include <cctype>

namespace tactus::device::cuda {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t found = text.find(closer, from);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

std::size_t literal_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text.front() && text[length] != '\n') {
    length += text[length] == '\\' ? 2 : 1;
  }
  return std::min(length + 1, text.size());
}

/// Words and single signs, without comments, literals and the first lines of directives.
Tokens tokenise(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//") || text.starts_with('#')) {
      length = length_through(text, "\n", 0);
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/", 2);
    } else if (text.starts_with('"') || text.starts_with('\'')) {
      length = literal_length(text);
    } else if (is_word_letter(text.front())) {
      length = std::ranges::find_if_not(text, is_word_letter) - text.begin();
      tokens.push_back(text.substr(0, length));
    } else if (std::isspace(static_cast<unsigned char>(text.front())) == 0) {
      tokens.push_back(text.substr(0, 1));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

/// Splits the list whose opening bracket is at `place`, and moves `place` to its closing one.
std::vector<Tokens> read_list(const Tokens& tokens, std::size_t& place) {
  std::vector<Tokens> items(1);
  int depth = 1;
  while (++place < tokens.size()) {
    const std::string_view token = tokens[place];
    depth += is_one_of(token, {"(", "<", "["}) ? 1 : 0;
    depth -= is_one_of(token, {")", ">", "]"}) ? 1 : 0;
    if (depth == 0) {
      break;
    }
    if (depth == 1 && token == ",") {
      items.emplace_back();
    } else {
      items.back().push_back(token);
    }
  }
  return items;
}

Parameter read_parameter(const Tokens& tokens) {
  Parameter parameter;
  Tokens words;
  for (const std::string_view token : tokens) {
    if (token == "*" || token == "[") {
      parameter.space = Space::global;
    }
    if (token == "[" || token == "=") {
      break;
    }
    const bool is_qualifier = is_one_of(token, {"const", "volatile", "__restrict__", "__restrict",
                                                "__global", "__grid_constant__"});
    if (is_word_letter(token.front()) && !is_qualifier) {
      words.push_back(token);
    }
  }
  if (words.size() > 1) {
    parameter.name = words.back();
    words.pop_back();
  }
  for (const std::string_view word : words) {
    parameter.type_name += parameter.type_name.empty() ? "" : " ";
    parameter.type_name += word;
  }
  return parameter;
}

}  // namespace

std::vector<Signature> read_signatures(std::string_view source) {
  const Tokens tokens = tokenise(source);
  std::vector<Signature> signatures;
  bool in_kernel_head = false;
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    in_kernel_head = in_kernel_head || is_one_of(tokens[place], {"__global__", "__kernel"});
    if (!in_kernel_head || tokens[place] != "(") {
      continue;
    }
    const std::string_view name = tokens[place - 1];
    const std::vector<Tokens> items = read_list(tokens, place);
    // Attributes such as __launch_bounds__ have brackets too.
    if (name.starts_with("__") && name.ends_with("__")) {
      continue;
    }
    Signature& signature = signatures.emplace_back(Signature{std::string(name)});
    for (const Tokens& item : items) {
      if (!item.empty() && item != Tokens{"void"}) {
        signature.parameters.push_back(read_parameter(item));
      }
    }
    in_kernel_head = false;
  }
  return signatures;
}

}  // namespace tactus::device::cuda
