#pragma once

// Where the ordinary 64-bit builds of CPython keep what a call stack needs. Each number is an
// `offsetof` or a `sizeof` from that version's headers, whose names are given here. They are in a
// table because one library must serve whichever interpreter the program brings.

#include <array>
#include <optional>

#include "memtrace/record/python_code.hpp"

namespace tactus::memtrace {

struct PythonLayout {
  /// PyThreadState.
  struct Thread {
    unsigned thread_id;
    /// `frame`, `cframe` or `current_frame`.
    unsigned frame;
    /// `_PyCFrame::current_frame`, in the versions that go through one.
    std::optional<unsigned> frame_in_cframe;
  };

  /// PyFrameObject in 3.10, and _PyInterpreterFrame since.
  struct Frame {
    /// `f_back` or `previous`.
    unsigned caller;
    /// `f_code` or `f_executable`.
    unsigned code;
    /// The index `f_lasti`, or the pointer `prev_instr` or `instr_ptr`.
    unsigned instruction;
    /// `owner`, in the versions that have frames which only mark a call from C.
    std::optional<unsigned> owner;
  };

  /// PyCodeObject.
  struct Code {
    /// `PyCode_Type.tp_basicsize`. Since 3.11 the bytecode starts there.
    unsigned size;
    unsigned first_line;
    unsigned file;
    /// `co_qualname`, or `co_name` where there is none.
    unsigned function;
    unsigned line_table;
    /// `_co_firsttraceable`, in the versions whose frames point into the bytecode.
    std::optional<unsigned> first_traceable;
  };

  int minor_version;
  Thread thread;
  Frame frame;
  Code code;
  LineTableFormat format;
  /// The sizes of PyASCIIObject and PyCompactUnicodeObject, after which their characters lie.
  unsigned ascii_header;
  unsigned compact_header;

  // The same in all these versions.
  static constexpr unsigned object_type = 8;
  static constexpr unsigned object_length = 16;
  static constexpr unsigned type_basic_size = 32;
  static constexpr unsigned text_state = 32;
  static constexpr unsigned bytes_header = 32;
  static constexpr char owned_by_c_stack = 3;
};

constexpr std::array<PythonLayout, 4> python_layouts{{
    {10,
     {176, 24, {}},
     {24, 32, 96, {}},
     {176, 40, 104, 112, 120, {}},
     LineTableFormat::byte_pairs,
     48,
     72},
    {11,
     {152, 56, 8},
     {48, 32, 56, {}},
     {184, 72, 112, 128, 136, 168},
     LineTableFormat::locations,
     48,
     72},
    {12,
     {136, 56, 0},
     {8, 0, 56, 70},
     {192, 68, 112, 128, 136, 176},
     LineTableFormat::locations,
     40,
     56},
    {13,
     {152, 72, {}},
     {8, 0, 56, 70},
     {200, 68, 112, 128, 136, 184},
     LineTableFormat::locations,
     40,
     56},
}};

}  // namespace tactus::memtrace
