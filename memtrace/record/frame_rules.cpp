// Runs the part of DWARF's call frame programs that compilers emit for ordinary functions.

#include "memtrace/record/frame_rules.hpp"

#include <array>
#include <cstring>
#include <string_view>

namespace {

struct FrameBases {
  void* text;
  void* data;
  void* function;
};

}  // namespace

// The compiler's run-time library finds a frame description, but declares this in no header.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const std::uint8_t* _Unwind_Find_FDE(void* address, void* bases);

namespace tactus::memtrace {
namespace {

constexpr std::uint64_t frame_pointer_register = 6;
constexpr std::uint64_t stack_pointer_register = 7;
constexpr std::uint64_t return_address_register = 16;
constexpr std::int64_t word_bytes = 8;

struct Bytes {
  const std::uint8_t* next;
  const std::uint8_t* end;

  /// An entry starts with its length.
  static Bytes of_entry(const std::uint8_t* entry) {
    Bytes bytes{entry, nullptr};
    const auto length = bytes.fixed<std::uint32_t>();
    bytes.end = bytes.next + length;
    return bytes;
  }

  template <typename Number>
  Number fixed() {
    Number number{};
    std::memcpy(&number, next, sizeof number);
    next += sizeof number;
    return number;
  }

  std::int64_t variable(bool is_signed = false) {
    std::uint64_t number = 0;
    unsigned shift = 0;
    std::uint8_t byte = 0x80;
    for (; (byte & 0x80) != 0 && shift < 63; shift += 7) {
      byte = *next++;
      number |= std::uint64_t{byte & 0x7fU} << shift;
    }
    if (is_signed && (byte & 0x40) != 0) {
      number |= ~std::uint64_t{0} << shift;
    }
    return static_cast<std::int64_t>(number);
  }

  void skip_block() {
    const std::int64_t length = variable();
    next += length;
  }
};

/// Where a register of the caller is.
struct Saved {
  enum class State { unchanged, undefined, on_stack, elsewhere } state = State::unchanged;
  /// Below the caller's stack pointer.
  std::int64_t words = 0;
};

struct Row {
  /// Neither pointer's number if the frame's address is an expression.
  std::uint64_t base_register = 0;
  std::int64_t frame_bytes = 0;
  Saved frame_pointer;
  Saved return_address;

  Saved* saved(std::uint64_t number) {
    if (number == frame_pointer_register) {
      return &frame_pointer;
    }
    return number == return_address_register ? &return_address : nullptr;
  }
};

class Interpreter {
 public:
  explicit Interpreter(std::uint64_t target_offset) : target_offset_(target_offset) {}

  /// Returns false at an instruction that it does not know.
  bool run(Bytes program) {
    while (program.next < program.end && offset_ <= target_offset_) {
      if (!step(program)) {
        return false;
      }
    }
    return true;
  }

  void take_as_initial() {
    initial_ = row_;
  }

  const Row& row() const {
    return row_;
  }

 private:
  void set(std::uint64_t number, Saved place) {
    if (Saved* const saved = row_.saved(number)) {
      *saved = place;
    }
  }

  void restore(std::uint64_t number) {
    if (const Saved* const saved = initial_.saved(number)) {
      set(number, *saved);
    }
  }

  bool step(Bytes& program) {
    const auto code = program.fixed<std::uint8_t>();
    const unsigned operand = code & 0x3fU;
    switch (code >> 6) {
      case 1:  // advance_loc
        offset_ += operand;
        return true;
      case 2:  // offset
        set(operand, {Saved::State::on_stack, program.variable()});
        return true;
      case 3:  // restore
        restore(operand);
        return true;
      default:
        return step_on_register(code, program) || step_on_frame(code, program);
    }
  }

  bool step_on_register(std::uint8_t code, Bytes& program) {
    if (std::string_view("\x05\x06\x07\x08\x09\x10\x11\x16").find(static_cast<char>(code)) ==
        std::string_view::npos) {
      return false;
    }
    const std::uint64_t number = program.variable();
    switch (code) {
      case 0x05:  // offset_extended
      case 0x11:  // offset_extended_sf
        set(number, {Saved::State::on_stack, program.variable(code == 0x11)});
        break;
      case 0x06:  // restore_extended
        restore(number);
        break;
      case 0x07:  // undefined
        set(number, {Saved::State::undefined});
        break;
      case 0x08:  // same_value
        set(number, {});
        break;
      case 0x09:  // register
        program.variable();
        set(number, {Saved::State::elsewhere});
        break;
      default:  // expression, val_expression
        program.skip_block();
        set(number, {Saved::State::elsewhere});
    }
    return true;
  }

  bool step_on_frame(std::uint8_t code, Bytes& program) {
    switch (code) {
      case 0x00:  // nop
        return true;
      case 0x02:  // advance_loc1
        offset_ += program.fixed<std::uint8_t>();
        return true;
      case 0x03:  // advance_loc2
        offset_ += program.fixed<std::uint16_t>();
        return true;
      case 0x04:  // advance_loc4
        offset_ += program.fixed<std::uint32_t>();
        return true;
      case 0x0a:  // remember_state
        if (depth_ == remembered_.size()) {
          return false;
        }
        remembered_[depth_++] = row_;
        return true;
      case 0x0b:  // restore_state
        if (depth_ == 0) {
          return false;
        }
        row_ = remembered_[--depth_];
        return true;
      case 0x0c:  // def_cfa
        row_.base_register = program.variable();
        row_.frame_bytes = program.variable();
        return true;
      case 0x0d:  // def_cfa_register
        row_.base_register = program.variable();
        return true;
      case 0x0e:  // def_cfa_offset
        row_.frame_bytes = program.variable();
        return true;
      case 0x0f:  // def_cfa_expression
        program.skip_block();
        row_.base_register = 0;
        return true;
      case 0x2e:  // GNU_args_size
        program.variable();
        return true;
      default:
        return false;
    }
  }

  std::uint64_t target_offset_;
  std::uint64_t offset_ = 0;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  std::size_t depth_ = 0;
};

/// Moves to the common entry's instructions. Returns false unless it is of the usual sort, whose
/// descriptions give their range in two 4-byte numbers.
bool skip_common_header(Bytes& entry) {
  constexpr std::uint8_t relative_4_bytes = 0x1b;
  entry.fixed<std::uint32_t>();
  const auto version = entry.fixed<std::uint8_t>();
  const std::string_view augmentation(reinterpret_cast<const char*>(entry.next));
  entry.next += augmentation.size() + 1;
  if (version != 1 || !augmentation.starts_with('z') || !augmentation.ends_with('R') ||
      entry.variable() != 1 || entry.variable(true) != -word_bytes ||
      entry.fixed<std::uint8_t>() != return_address_register) {
    return false;
  }
  entry.skip_block();
  return entry.next[-1] == relative_4_bytes;
}

FrameRule rule_of(const Row& row) {
  using Kind = FrameRule::Kind;
  using State = Saved::State;
  if (row.return_address.state == State::undefined) {
    return {Kind::outermost};
  }
  const bool is_saved = row.frame_pointer.state == State::on_stack && row.frame_pointer.words > 0;
  const bool from_stack_pointer = row.base_register == stack_pointer_register;
  if (row.return_address.state != State::on_stack || row.return_address.words != 1 ||
      (!is_saved && row.frame_pointer.state != State::unchanged) ||
      (!from_stack_pointer && row.base_register != frame_pointer_register) ||
      row.frame_bytes <= 0 || row.frame_bytes > INT32_MAX) {
    return {};
  }
  return {from_stack_pointer ? Kind::from_stack_pointer : Kind::from_frame_pointer,
          static_cast<std::uint32_t>(row.frame_bytes),
          static_cast<std::uint32_t>(is_saved ? row.frame_pointer.words : 0)};
}

}  // namespace

FrameRule find_frame_rule(std::uintptr_t return_address) {
  // The call itself, because a function that does not return may end with it.
  const std::uintptr_t call = return_address - 1;
  FrameBases bases{};
  const std::uint8_t* const found = _Unwind_Find_FDE(reinterpret_cast<void*>(call), &bases);
  if (found == nullptr) {
    return {FrameRule::Kind::outermost};
  }
  Bytes description = Bytes::of_entry(found);
  const std::uint8_t* const link = description.next;
  Bytes common = Bytes::of_entry(link - description.fixed<std::uint32_t>());
  if (!skip_common_header(common)) {
    return {};
  }
  description.next += 2 * sizeof(std::uint32_t);
  description.skip_block();
  Interpreter interpreter(call - reinterpret_cast<std::uintptr_t>(bases.function));
  if (!interpreter.run(common)) {
    return {};
  }
  interpreter.take_as_initial();
  return interpreter.run(description) ? rule_of(interpreter.row()) : FrameRule{};
}

}  // namespace tactus::memtrace
