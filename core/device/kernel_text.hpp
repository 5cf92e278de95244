#pragma once

// Kernel source as tokens, for the small rewritings that need no compiler. Macros are not expanded,
// so a rewriting must be one that fails to compile where it has misread the text.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tactus::device {

/// A word or a single sign. Comments and literals give none.
struct Token {
  /// A view into the source.
  std::string_view text;
  /// Which preprocessor line it is in, counted from 1, or 0.
  unsigned directive = 0;
  /// How many braces and round brackets are open around it.
  int braces = 0;
  int brackets = 0;

  bool is_word() const;
  bool is_one_of(std::initializer_list<std::string_view> words) const;

  bool is_at_file_scope() const {
    return directive == 0 && braces == 0 && brackets == 0;
  }
};

using Tokens = std::vector<Token>;

Tokens tokenise(std::string_view source);

/// The place of the token that closes the bracket or brace at `open`, or the last place.
std::size_t closer_of(const Tokens& tokens, std::size_t open);

/// Whether the text is CUDA C++, in which `global` and `local` are ordinary names.
bool is_cuda_dialect(const Tokens& tokens);

/// A function that the text defines at file scope. All are places of tokens.
struct FunctionText {
  /// The first of its specifiers.
  std::size_t start = 0;
  std::size_t name = 0;
  /// Its opening and closing brace.
  std::size_t body = 0;
  std::size_t end = 0;
  bool is_kernel = false;
  /// For each parameter, its first token and the one after its last.
  std::vector<std::pair<std::size_t, std::size_t>> parameters;
};

std::vector<FunctionText> find_functions(const Tokens& tokens);

/// If the address-space qualifier at `place` is that of a variable, and not of what a pointer
/// points to, the place of the semicolon that ends the declaration.
std::optional<std::size_t> end_of_variable(const Tokens& tokens, std::size_t place);

/// Changes to a source, by its tokens. What follows an edit keeps its line number, by a #line if
/// the edit's text has lines of its own.
class SourceEdits {
 public:
  explicit SourceEdits(std::string_view source) : source_(source) {}

  /// From the start of `first` to the end of `last`. Replacements must not overlap.
  void replace(const Token& first, const Token& last, std::string text);
  void insert_before(const Token& token, std::string text);
  void insert_after(const Token& token, std::string text);
  std::string apply() const;

 private:
  struct Edit {
    std::size_t start = 0;
    std::size_t end = 0;
    std::string text;
  };

  std::size_t offset_of(const Token& token) const;

  std::string_view source_;
  std::vector<Edit> edits_;
};

}  // namespace tactus::device
