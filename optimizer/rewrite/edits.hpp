#pragma once

#include "optimizer/rewrite/model.hpp"

namespace tactus::rewriting {

/// Changes to a file, which keep its indentation and its line ends. They must not overlap.
class Edits {
 public:
  explicit Edits(const std::string& text) : text_(text) {}

  /// A new line in `code` gets the indentation of the line in which the change starts. Changes at
  /// one place keep their order.
  void replace(Text place, const std::string& code);
  /// Turns code into comments, under a line that gives the reason if there is one.
  void comment_out(Text place, const std::string& reason);

  void insert(std::size_t at, const std::string& code) {
    replace({at, at}, code);
  }

  /// All changes but the `earlier` ones must lie in the place. They go to the copy instead.
  void copy(Text place, std::size_t earlier, std::size_t to);

  std::size_t size() const {
    return edits_.size();
  }

  std::string text_of(Text place) const {
    return text_.substr(place.begin, place.end - place.begin);
  }

  std::string result() const;
  /// In the unified format.
  std::string diff(const std::string& name) const;

 private:
  struct Edit {
    Text place;
    std::string code;
  };

  std::vector<Edit> sorted() const;
  std::string apply(const std::vector<Edit>& edits, Text part) const;
  std::size_t start_of_line(std::size_t at) const;
  std::size_t end_of_line(std::size_t at) const;

  const std::string& text_;
  std::vector<Edit> edits_;
};

}  // namespace tactus::rewriting
