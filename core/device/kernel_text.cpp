#include "core/device/kernel_text.hpp"

#include <algorithm>
#include <cctype>

namespace tactus::device {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t literal_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text.front() && text[length] != '\n') {
    length += text[length] == '\\' ? 2 : 1;
  }
  return length + 1;
}

/// Of a comment, a literal or a continued line at the start of `text`; otherwise 0.
std::size_t skipped_length(std::string_view text) {
  if (text.starts_with("//")) {
    return text.find('\n');
  }
  if (text.starts_with("/*")) {
    return std::min(text.find("*/", 2), text.size()) + 2;
  }
  if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
    return text.find('\n') + 1;
  }
  return text.starts_with('"') || text.starts_with('\'') ? literal_length(text) : 0;
}

void count_depths(Tokens& tokens) {
  int braces = 0;
  int brackets = 0;
  for (Token& token : tokens) {
    const int counts = token.directive == 0 ? 1 : 0;
    braces -= token.text == "}" ? counts : 0;
    brackets -= token.text == ")" ? counts : 0;
    token.braces = braces;
    token.brackets = brackets;
    braces += token.text == "{" ? counts : 0;
    brackets += token.text == "(" ? counts : 0;
  }
}

bool is_attribute(const Token& token) {
  return token.text.starts_with("__") && token.text.ends_with("__");
}

void find_parameters(const Tokens& tokens, std::size_t close, FunctionText& function) {
  std::size_t first = function.name + 2;
  int angles = 0;
  for (std::size_t place = first; place <= close; ++place) {
    const Token& token = tokens[place];
    angles += token.text == "<" ? 1 : 0;
    angles -= token.text == ">" ? 1 : 0;
    if (place == close || (token.text == "," && token.brackets == 1 && angles == 0)) {
      if (place > first + 1 || (place > first && tokens[first].text != "void")) {
        function.parameters.emplace_back(first, place);
      }
      first = place + 1;
    }
  }
}

}  // namespace

bool Token::is_word() const {
  return is_word_letter(text.front());
}

bool Token::is_one_of(std::initializer_list<std::string_view> words) const {
  return std::ranges::find(words, text) != words.end();
}

Tokens tokenise(std::string_view source) {
  Tokens tokens;
  unsigned directives = 0;
  bool is_in_directive = false;
  while (!source.empty()) {
    std::size_t length = skipped_length(source);
    if (length == 0) {
      length = std::max<std::size_t>(
          1, std::ranges::find_if_not(source, is_word_letter) - source.begin());
      directives += source.front() == '#' && !is_in_directive ? 1 : 0;
      is_in_directive = source.front() == '#' || (is_in_directive && source.front() != '\n');
      if (std::isspace(static_cast<unsigned char>(source.front())) == 0) {
        tokens.push_back({source.substr(0, length), is_in_directive ? directives : 0});
      }
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  count_depths(tokens);
  return tokens;
}

std::size_t closer_of(const Tokens& tokens, std::size_t open) {
  const Token& opener = tokens[open];
  for (std::size_t place = open + 1; place < tokens.size(); ++place) {
    const Token& token = tokens[place];
    if (token.directive == 0 && token.braces == opener.braces &&
        token.brackets == opener.brackets) {
      return place;
    }
  }
  return tokens.size() - 1;
}

bool is_cuda_dialect(const Tokens& tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return token.is_one_of({"__global__", "__device__"});
  });
}

std::vector<FunctionText> find_functions(const Tokens& tokens) {
  const bool is_cuda = is_cuda_dialect(tokens);
  std::vector<FunctionText> functions;
  FunctionText function;
  for (std::size_t place = 0; place + 1 < tokens.size(); ++place) {
    const Token& token = tokens[place];
    // An opening brace that is not a function's may be that of `extern "C"` or of a namespace.
    if (token.directive != 0 || token.is_one_of({";", "{", "}"})) {
      function = {.start = place + 1};
      continue;
    }
    function.is_kernel = function.is_kernel || token.is_one_of({"__kernel", "__global__"}) ||
                         (token.text == "kernel" && !is_cuda);
    if (token.text != "(" || place == 0) {
      continue;
    }
    const std::size_t close = closer_of(tokens, place);
    std::size_t body = close + 1;
    while (body + 1 < tokens.size() && is_attribute(tokens[body])) {
      body = closer_of(tokens, body + 1) + 1;
    }
    if (place > function.start + 1 && tokens[place - 1].is_word() &&
        !is_attribute(tokens[place - 1]) && body < tokens.size() && tokens[body].text == "{") {
      function.name = place - 1;
      function.body = body;
      function.end = closer_of(tokens, body);
      find_parameters(tokens, close, function);
      functions.push_back(function);
      place = function.end;
      function = {.start = place + 1};
    } else {
      place = close;
    }
  }
  return functions;
}

std::optional<std::size_t> end_of_variable(const Tokens& tokens, std::size_t place) {
  if (tokens[place].brackets != 0 || tokens[place].directive != 0) {
    return std::nullopt;
  }
  bool is_variable = false;
  for (; place < tokens.size(); ++place) {
    if (tokens[place].text == "*" && !is_variable) {
      break;
    }
    if (tokens[place].text == ";") {
      return place;
    }
    is_variable = is_variable || tokens[place].is_one_of({"[", "="});
  }
  return std::nullopt;
}

std::size_t SourceEdits::offset_of(const Token& token) const {
  return token.text.data() - source_.data();
}

void SourceEdits::replace(const Token& first, const Token& last, std::string text) {
  edits_.push_back({offset_of(first), offset_of(last) + last.text.size(), std::move(text)});
}

void SourceEdits::insert_before(const Token& token, std::string text) {
  edits_.push_back({offset_of(token), offset_of(token), std::move(text)});
}

void SourceEdits::insert_after(const Token& token, std::string text) {
  const std::size_t end = offset_of(token) + token.text.size();
  edits_.push_back({end, end, std::move(text)});
}

std::string SourceEdits::apply() const {
  std::vector<Edit> edits = edits_;
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::pair(edit.start, edit.end); });
  std::string text;
  std::size_t copied = 0;
  std::size_t line = 1;
  const auto pass_to = [&](std::size_t end) {
    const std::string_view part = source_.substr(copied, std::max(end, copied) - copied);
    copied += part.size();
    line += std::ranges::count(part, '\n');
    return part;
  };
  for (const Edit& edit : edits) {
    text += pass_to(edit.start);
    text += edit.text;
    const std::string_view replaced = pass_to(edit.end);
    if (edit.text.find('\n') != std::string::npos) {
      text += "\n#line " + std::to_string(line) + '\n';
    } else {
      text.append(std::ranges::count(replaced, '\n'), '\n');
    }
  }
  return text += source_.substr(copied);
}

}  // namespace tactus::device
