#pragma once

// Measured numbers and their units, as other programs write them.

#include <optional>
#include <string>

namespace tactus::wcet {

/// The usual spelling of a unit, or nothing if the word is none.
std::optional<std::string> unit_named(std::string_view word);
/// The same for a field in a row of units, which may have brackets: "[ms]".
std::optional<std::string> unit_marked(std::string_view field);
/// From a name such as "latency_us" or "Time (ms)". Empty if it has none.
std::string unit_in_name(std::string_view name);
/// Whether a column's name is `stem` with a unit, in any letter case.
bool adds_unit(std::string_view name, std::string_view stem);

struct Quantity {
  double number = 0;
  std::string unit;
};

/// Watches the numbers of a column for a point or a comma that may separate thousands.
class MarkWatch {
 public:
  void see(std::string_view field);
  /// Why the marks cannot be taken for decimal ones, or nothing. `separator` is the table's.
  std::optional<std::string> doubt(char separator, std::string_view unit) const;

 private:
  struct Mark {
    /// The first number that has it.
    std::string example;
    /// Whether any has it where thousands would not.
    bool is_decimal = false;
  };

  Mark point_;
  Mark comma_;
  bool has_whole_numbers_ = false;
};

/// Reads "12.5" or "12.5 us".
std::optional<Quantity> read_quantity(std::string_view field, bool has_decimal_comma);
/// With either decimal mark, and with or without a unit.
bool is_number(std::string_view field);

}  // namespace tactus::wcet
