#pragma once

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/base/arithmetic.hpp"
#include "memtrace/record/call_stack.hpp"
#include "memtrace/record/content_digest.hpp"
#include "memtrace/record/part_file.hpp"

namespace tactus::memtrace {

/// Writes each text, module and stack frame once, and gives its id from then on.
class InternTables {
 public:
  explicit InternTables(PartFile& file) : file_(file) {}

  std::uint32_t add_text(std::string_view text);
  /// For a string that lasts as long as the process, so that its address can stand for it.
  std::uint32_t static_text(const char* text);
  /// The id of the innermost frame, or 0 if there is none. Stacks share their outer frames, as in
  /// a trie.
  std::uint32_t stack(const CallStack& stack);

 private:
  struct KnownModule {
    LoadedModule loaded;
    std::uint32_t id = 0;
  };

  using FrameKey = std::pair<std::uint32_t, std::uintptr_t>;

  struct FrameHash {
    std::size_t operator()(const FrameKey& key) const noexcept {
      return key.second ^ (key.first * golden_multiplier);
    }
  };

  struct BytesHash {
    using is_transparent = void;

    std::size_t operator()(std::string_view bytes) const noexcept {
      return fast_digest(bytes);
    }
  };

  /// Equal for equal stacks alone. It lasts until the next call.
  std::string_view key_of(const CallStack& stack);
  // These two take frames innermost first, and give the id of the innermost.
  std::uint32_t native_frames(std::uint32_t caller, std::span<void* const> addresses);
  std::uint32_t script_frames(std::uint32_t caller, std::span<const ScriptFrame> frames);
  std::uint32_t add_frame(std::uint32_t caller, std::uintptr_t address);
  const KnownModule* module_at(std::uintptr_t address);

  PartFile& file_;
  std::unordered_map<const char*, std::uint32_t> static_texts_;
  /// In front of the map, whose look-up takes a division.
  std::array<std::pair<const char*, std::uint32_t>, 256> recent_texts_{};
  std::unordered_map<FrameKey, std::uint32_t, FrameHash> frames_;
  /// By caller, code and line.
  std::map<std::tuple<std::uint32_t, const PythonCode*, std::uint64_t>, std::uint32_t>
      script_frames_;
  std::string key_;
  std::unordered_map<std::string, std::uint32_t, BytesHash, std::equal_to<>> whole_stacks_;
  std::pair<std::string_view, std::uint32_t> last_stack_;
  std::vector<KnownModule> modules_;
  std::uint64_t unloads_seen_ = 0;
  std::uint32_t last_text_ = 0;
  std::uint32_t last_module_ = 0;
  std::uint32_t last_frame_ = 0;
};

}  // namespace tactus::memtrace
