#include "core/base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/base/words.hpp"

namespace tactus {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr std::array size_units{Unit{"", 1},      Unit{"b", 1},     Unit{"kib", kib},
                                Unit{"mib", mib}, Unit{"gib", gib}, Unit{"kb", 1e3},
                                Unit{"mb", 1e6},  Unit{"gb", 1e9}};
// The micro sign, and then the Greek letter that looks the same.
constexpr std::array time_units{Unit{"ns", 1},   Unit{"us", 1e3}, Unit{"µs", 1e3},
                                Unit{"μs", 1e3}, Unit{"ms", 1e6}, Unit{"s", 1e9}};

// Leaves room to add two values without overflow.
constexpr double largest_value = 4e18;

/// Turns a decimal comma into a point. One with three digits after it may separate thousands.
std::string with_decimal_point(std::string text) {
  constexpr std::size_t group = 3;
  const std::size_t comma = text.find(',');
  if (comma != std::string::npos &&
      std::min(text.find_first_not_of("0123456789", comma + 1), text.size()) != comma + 1 + group) {
    text[comma] = '.';
  }
  return text;
}

std::optional<std::int64_t> parse_quantity(std::string_view written, std::span<const Unit> units) {
  const std::string text = with_decimal_point(lower_case(trimmed(written)));
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) {
    return std::nullopt;
  }
  std::string name(rest, end);
  std::erase(name, ' ');
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end() || number * unit->factor > largest_value) {
    return std::nullopt;
  }
  return std::llround(number * unit->factor);
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const auto bytes = parse_quantity(text, size_units);
  if (!bytes) {
    fail("'{}' is not a size; write it like 4096, 64MiB or 1.5GB", excerpt(text));
  }
  return *bytes;
}

Nanoseconds parse_duration(std::string_view text) {
  if (text == "0") {
    return Nanoseconds::zero();
  }
  const auto count = parse_quantity(text, time_units);
  if (!count) {
    fail("'{}' is not a time; write it with a unit, like 250us, 1.5ms or 2s", excerpt(text));
  }
  return Nanoseconds(*count);
}

Nanoseconds parse_time_limit(const std::string& text) {
  const bool is_plain = text.find_first_not_of("0123456789.") == std::string::npos;
  constexpr auto longest = std::chrono::hours(24 * 365);
  return std::min<Nanoseconds>(parse_duration(is_plain ? text + "s" : text), longest);
}

double nanoseconds_in(std::string_view unit) {
  const auto* const found = std::ranges::find(time_units, unit, &Unit::name);
  return found == time_units.end() ? 0 : found->factor;
}

std::string format_size(std::uint64_t bytes) {
  for (const Unit& unit : {Unit{"GiB", gib}, Unit{"MiB", mib}, Unit{"KiB", kib}}) {
    const double scaled = static_cast<double>(bytes) / unit.factor;
    if (scaled >= 1) {
      const int decimals = scaled == std::floor(scaled) ? 0 : 1;
      return fmt::format("{:.{}f} {}", scaled, decimals, unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

std::string format_exact_size(std::uint64_t bytes) {
  for (const auto& [name, factor] : {std::pair{"GiB", gib}, {"MiB", mib}, {"KiB", kib}}) {
    if (bytes > 0 && bytes % factor == 0) {
      return fmt::format("{} {}", bytes / factor, name);
    }
  }
  return fmt::format("{} B", bytes);
}

std::string format_duration(Nanoseconds duration) {
  const auto count = static_cast<double>(duration.count());
  for (const Unit& unit : {Unit{"s", 1e9}, Unit{"ms", 1e6}, Unit{"us", 1e3}}) {
    const double scaled = count / unit.factor;
    if (scaled >= 1) {
      const int decimals = scaled >= 100 ? 0 : (scaled >= 10 ? 1 : 2);
      return fmt::format("{:.{}f} {}", scaled, decimals, unit.name);
    }
  }
  return fmt::format("{} ns", duration.count());
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace tactus
