#include "optimizer/rewrite/edits.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "core/base/format.hpp"

namespace tactus::rewriting {
namespace {

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line + (stream.eof() ? "\n\\ No newline at end of file\n" : "\n"));
  }
  return lines;
}

using Lines = std::vector<std::string>;

void add_marked(char mark, std::span<const std::string> from, Lines& to) {
  for (const std::string& line : from) {
    to.push_back(mark + line);
  }
}

/// Adds every line of both, behind a space, a minus or a plus. They come from changes to the same
/// lines, so only their starts and ends are compared.
void compare(const Lines& before, const Lines& after, Lines& lines) {
  const std::size_t leading = std::ranges::mismatch(before, after).in1 - before.begin();
  const std::size_t trailing =
      std::mismatch(before.rbegin(), before.rend() - static_cast<std::ptrdiff_t>(leading),
                    after.rbegin(), after.rend() - static_cast<std::ptrdiff_t>(leading))
          .first -
      before.rbegin();
  add_marked(' ', std::span(before).first(leading), lines);
  add_marked('-', std::span(before).subspan(leading, before.size() - leading - trailing), lines);
  add_marked('+', std::span(after).subspan(leading, after.size() - leading - trailing), lines);
  add_marked(' ', std::span(before).last(trailing), lines);
}

/// `patch` takes less context at one end than at the other for the edge of the file.
std::string hunk_of(std::vector<std::string> lines, std::ptrdiff_t first_line,
                    std::ptrdiff_t& shift) {
  const auto is_changed = [](const std::string& line) { return line[0] != ' '; };
  const auto leading = std::ranges::find_if(lines, is_changed) - lines.begin();
  const auto trailing = std::find_if(lines.rbegin(), lines.rend(), is_changed) - lines.rbegin();
  if (leading == std::ssize(lines)) {
    return "";
  }
  const std::ptrdiff_t context = std::min(leading, trailing);
  std::string text;
  std::ptrdiff_t old_lines = 0;
  std::ptrdiff_t new_lines = 0;
  for (auto line = lines.begin() + (leading - context); line != lines.end() - (trailing - context);
       ++line) {
    text += *line;
    old_lines += (*line)[0] != '+' ? 1 : 0;
    new_lines += (*line)[0] != '-' ? 1 : 0;
  }
  const std::ptrdiff_t start = first_line + leading - context;
  const std::ptrdiff_t new_start = start + std::exchange(shift, shift + new_lines - old_lines);
  return fmt::format("@@ -{},{} +{},{} @@\n{}", start - (old_lines == 0 ? 1 : 0), old_lines,
                     new_start, new_lines, text);
}

}  // namespace

std::size_t Edits::start_of_line(std::size_t at) const {
  return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1;
}

std::size_t Edits::end_of_line(std::size_t at) const {
  return std::min(text_.find('\n', at), text_.size() - 1) + 1;
}

void Edits::replace(Text place, const std::string& code) {
  const std::size_t line = start_of_line(place.begin);
  const std::size_t depth = std::min(text_.find_first_not_of(" \t", line), place.begin) - line;
  const std::string line_end = text_.substr(0, end_of_line(0)).ends_with("\r\n") ? "\r\n" : "\n";
  std::string laid_out;
  for (const char letter : code) {
    if (letter != '\r') {
      laid_out += letter == '\n' ? line_end + text_.substr(line, depth) : std::string{letter};
    }
  }
  edits_.push_back({place, laid_out});
}

void Edits::comment_out(Text place, const std::string& reason) {
  std::string comment = reason.empty() ? "" : "// tactus: " + reason;
  const std::string code = text_of(place);
  std::istringstream lines(code.find_first_not_of("} \t\r\n") == std::string::npos ? "" : code);
  for (std::string line; std::getline(lines, line);) {
    line.erase(0, line.find_first_not_of(" \t"));
    line.erase(line.find_last_not_of("\\\r \t") + 1);
    comment += line.empty() ? "" : (comment.empty() ? "// " : "\n// ") + line;
  }
  const std::size_t next = text_.find_first_not_of(" \t\r", place.end);
  const bool shares_line = next != std::string::npos && text_[next] != '\n';
  const bool starts_with_line =
      !comment.empty() && code.find_first_not_of(" \t\r") == code.find('\n');
  replace(place,
          (starts_with_line ? "\n" : "") + comment + (shares_line && !comment.empty() ? "\n" : ""));
}

void Edits::copy(Text place, std::size_t earlier, std::size_t to) {
  Edits own(text_);
  own.edits_.assign(edits_.begin() + static_cast<std::ptrdiff_t>(earlier), edits_.end());
  edits_.resize(earlier);
  const std::size_t depth = place.begin - start_of_line(place.begin);
  std::string code;
  std::istringstream lines(own.apply(own.sorted(), place));
  for (std::string line; std::getline(lines, line);) {
    code += line.erase(0, std::min(line.find_first_not_of(" \t"), depth)) + "\n";
  }
  insert(to, code);
}

std::vector<Edits::Edit> Edits::sorted() const {
  std::vector<Edit> edits = edits_;
  std::ranges::stable_sort(
      edits, {}, [](const Edit& edit) { return std::pair(edit.place.begin, edit.place.end); });
  return edits;
}

std::string Edits::apply(const std::vector<Edit>& edits, Text part) const {
  std::string changed;
  for (const auto& [place, code] : edits) {
    if (place.begin < part.begin) {
      throw std::logic_error("two changes overlap");
    }
    changed += text_of({part.begin, place.begin}) + code;
    part.begin = place.end;
  }
  return changed + text_of(part);
}

std::string Edits::result() const {
  return apply(sorted(), {0, text_.size()});
}

std::string Edits::diff(const std::string& name) const {
  std::string diff = edits_.empty() ? "" : fmt::format("--- {0}\n+++ {0}\n", name);
  const std::vector<Edit> edits = sorted();
  std::ptrdiff_t shift = 0;
  std::ptrdiff_t line = 1;
  std::size_t counted = 0;
  for (auto next = edits.begin(); next != edits.end();) {
    // With a line of context on each side.
    const std::size_t first = start_of_line(next->place.begin);
    Text part{first == 0 ? 0 : start_of_line(first - 1), first};
    line += std::count(text_.data() + counted, text_.data() + part.begin, '\n');
    counted = part.begin;
    Lines lines;
    std::size_t done = part.begin;
    do {
      Text changed{done, done};
      std::vector<Edit> near;
      for (; next != edits.end() && (near.empty() || next->place.begin < changed.end); ++next) {
        near.push_back(*next);
        changed.end = end_of_line(next->place.end);
      }
      compare(lines_of(text_of(changed)), lines_of(apply(near, changed)), lines);
      done = changed.end;
      part.end = end_of_line(done);
    } while (next != edits.end() && start_of_line(next->place.begin) <= part.end);
    add_marked(' ', lines_of(text_of({done, part.end})), lines);
    diff += hunk_of(std::move(lines), line, shift);
  }
  return diff;
}

}  // namespace tactus::rewriting
