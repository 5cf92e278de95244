#include "memtrace/record/python_stack.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "core/base/arithmetic.hpp"
#include "core/interpose/guest.hpp"
#include "memtrace/record/python_layouts.hpp"

namespace tactus::memtrace {
namespace {

/// The address of one of CPython's structures.
using PythonObject = const char*;

struct Interpreter {
  PythonLayout layout;
  // Neither of these two needs the GIL.
  int (*is_initialized)() = nullptr;
  PythonObject (*this_thread_state)() = nullptr;
  PythonObject code_type = nullptr;
  /// The machine code of the function that runs bytecode.
  std::uintptr_t evaluator_start = 0;
  std::uintptr_t evaluator_bytes = 0;
};

std::atomic<const Interpreter*> known_interpreter{nullptr};

template <typename Value>
Value member_at(PythonObject object, unsigned offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof(Value));
  return value;
}

template <typename Pointer = void*>
Pointer python_symbol(const char* name) {
  void* const address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) {
    dlerror();  // The program must not find our error there.
  }
  return reinterpret_cast<Pointer>(address);
}

/// For a text such as "3.12.3 (main, ...". Layouts still change between a version's pre-releases.
const PythonLayout* layout_of_version(std::string_view version) {
  const std::string_view number = version.substr(0, version.find_first_of(" +"));
  if (number.find_first_not_of("0123456789.") != std::string_view::npos) {
    return nullptr;
  }
  for (const PythonLayout& layout : python_layouts) {
    if (number.starts_with("3." + std::to_string(layout.minor_version) + ".")) {
      return &layout;
    }
  }
  return nullptr;
}

std::uintptr_t function_bytes(void* function) {
  Dl_info place{};
  void* symbol = nullptr;
  if (dladdr1(function, &place, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) {
    return 0;
  }
  return static_cast<const ElfW(Sym)*>(symbol)->st_size;
}

std::optional<Interpreter> inspect_interpreter() {
  const auto version = python_symbol<const char* (*)()>("Py_GetVersion");
  const PythonLayout* const layout = version != nullptr ? layout_of_version(version()) : nullptr;
  if (layout == nullptr || sizeof(void*) != 8) {
    return std::nullopt;
  }
  const bool is_debug_build = python_symbol("_Py_NegativeRefcount") != nullptr;
  const bool is_free_threaded = python_symbol("_Py_MergeZeroLocalRefcount") != nullptr;
  void* const evaluator = python_symbol("_PyEval_EvalFrameDefault");
  const Interpreter python{
      .layout = *layout,
      .is_initialized = python_symbol<int (*)()>("Py_IsInitialized"),
      .this_thread_state = python_symbol<PythonObject (*)()>("PyGILState_GetThisThreadState"),
      .code_type = python_symbol<PythonObject>("PyCode_Type"),
      .evaluator_start = reinterpret_cast<std::uintptr_t>(evaluator),
      .evaluator_bytes = function_bytes(evaluator)};
  if (is_debug_build || is_free_threaded || python.is_initialized == nullptr ||
      python.this_thread_state == nullptr || python.code_type == nullptr) {
    return std::nullopt;
  }
  // Any other build that adds to an object's header, or to a code object, fails this.
  if (member_at<std::size_t>(python.code_type, PythonLayout::type_basic_size) !=
      layout->code.size) {
    return std::nullopt;
  }
  return python;
}

/// Finalisation frees the state of daemon threads that are still in native calls, though not their
/// frames. It marks the interpreter first, so a pointer is followed only if there is no mark yet
/// after it has been read.
PythonObject pointer_in_thread(const Interpreter& python, PythonObject state, unsigned offset) {
  const auto* const pointer = member_at<PythonObject>(state, offset);
#if !defined(__x86_64__)
  // x86-64 keeps loads in order by itself.
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return python.is_initialized() != 0 ? pointer : nullptr;
}

PythonObject innermost_python_frame(const Interpreter& python) {
  const PythonLayout::Thread& layout = python.layout.thread;
  const PythonObject state = python.is_initialized() != 0 ? python.this_thread_state() : nullptr;
  if (state == nullptr || member_at<pthread_t>(state, layout.thread_id) != pthread_self()) {
    return nullptr;
  }
  const PythonObject frame = pointer_in_thread(python, state, layout.frame);
  if (frame == nullptr || !layout.frame_in_cframe) {
    return frame;
  }
  return pointer_in_thread(python, frame, *layout.frame_in_cframe);
}

/// Empty for an instance of a subclass of `str`, whose characters lie elsewhere.
PythonText python_text(const PythonLayout& layout, PythonObject text) {
  const auto state = member_at<std::uint8_t>(text, PythonLayout::text_state);
  const unsigned character_bytes = state >> 2 & 7;
  const bool is_compact = (state & 0x20) != 0;
  const bool is_ascii = (state & 0x40) != 0;
  if (!is_compact) {
    return {};
  }
  const auto length = member_at<std::size_t>(text, PythonLayout::object_length);
  const unsigned header = is_ascii ? layout.ascii_header : layout.compact_header;
  return {{text + header, length * character_bytes}, character_bytes};
}

CodeView view_of_code(const PythonLayout& layout, PythonObject code) {
  const auto* const table = member_at<PythonObject>(code, layout.code.line_table);
  return {.file = python_text(layout, member_at<PythonObject>(code, layout.code.file)),
          .function = python_text(layout, member_at<PythonObject>(code, layout.code.function)),
          .line_table = {table + PythonLayout::bytes_header,
                         member_at<std::size_t>(table, PythonLayout::object_length)},
          .first_line = member_at<std::int32_t>(code, layout.code.first_line),
          .format = layout.format};
}

/// In two-byte units. It is negative for a frame that has not started.
std::ptrdiff_t instruction_of(const PythonLayout& layout, PythonObject frame, PythonObject code) {
  if (!layout.code.first_traceable) {
    return member_at<std::int32_t>(frame, layout.frame.instruction);
  }
  const PythonObject bytecode = code + layout.code.size;
  const std::ptrdiff_t index =
      (member_at<PythonObject>(frame, layout.frame.instruction) - bytecode) / 2;
  return index < member_at<std::int32_t>(code, *layout.code.first_traceable) ? -1 : index;
}

/// The code objects that one walk has met. Each is live until it ends, so an address is enough, and
/// the frames of a model's layers are of a few functions again and again.
using MetCode = std::array<std::pair<PythonObject, const PythonCode*>, 16>;

/// Empty for the frames that Python's own tracebacks leave out.
std::optional<ScriptFrame> read_python_frame(const Interpreter& python, PythonObject frame,
                                             MetCode& met) {
  const PythonLayout& layout = python.layout;
  if (layout.frame.owner &&
      member_at<char>(frame, *layout.frame.owner) == PythonLayout::owned_by_c_stack) {
    return std::nullopt;
  }
  const auto* const code = member_at<PythonObject>(frame, layout.frame.code);
  if (code == nullptr ||
      member_at<PythonObject>(code, PythonLayout::object_type) != python.code_type) {
    return std::nullopt;
  }
  const std::ptrdiff_t instruction = instruction_of(layout, frame, code);
  if (instruction < 0) {
    return std::nullopt;
  }
  auto& [address, known] = met[reinterpret_cast<std::uintptr_t>(code) * golden_multiplier >> 60];
  if (address != code) {
    const CodeView view = view_of_code(layout, code);
    known = &intern_code(code, view);
    address = code;
  }
  return ScriptFrame{known, instruction < std::ssize(known->lines) ? known->lines[instruction] : 0};
}

}  // namespace

void find_python() {
  attempt([] {
    const std::optional<Interpreter> python =
        known_interpreter == nullptr ? inspect_interpreter() : std::nullopt;
    if (python) {
      static const Interpreter kept = *python;
      known_interpreter = &kept;
    }
  });
}

void capture_python_frames(CallStack& stack) noexcept {
  stack.script_depth = 0;
  stack.evaluator_bytes = 0;
  const Interpreter* const python = known_interpreter.load(std::memory_order_acquire);
  if (python == nullptr) {
    return;
  }
  attempt([&] {
    MetCode met{};
    PythonObject frame = innermost_python_frame(*python);
    while (frame != nullptr && stack.script_depth < std::ssize(stack.script_frames)) {
      if (const std::optional<ScriptFrame> read = read_python_frame(*python, frame, met)) {
        stack.script_frames[stack.script_depth++] = *read;
      }
      frame = member_at<PythonObject>(frame, python->layout.frame.caller);
    }
  });
  if (stack.script_depth > 0) {
    stack.evaluator_start = python->evaluator_start;
    stack.evaluator_bytes = python->evaluator_bytes;
  }
}

}  // namespace tactus::memtrace
