#pragma once

// The part of a spec that a loop and a task have in common.

#include "core/formats/json_file.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

// Names, in the order of their enumerations.
inline const std::vector<std::string_view> policy_names{"wait", "hold", "fallback", "skip", "stop"};
inline const std::vector<std::string_view> scheduling_names{"normal", "fifo", "deadline"};
inline const std::vector<std::string_view> scheduler_names{"edf", "fixed-priority"};

/// Reads a list, or one value standing for a list of one. An absent field gives an empty list.
template <typename Read>
auto read_list(const std::optional<JsonField>& field, Read read) {
  std::vector<std::invoke_result_t<Read, const JsonField&>> values;
  if (field) {
    for (const JsonField& item : field->is_list() ? field->items() : std::vector{*field}) {
      values.push_back(read(item));
    }
  }
  return values;
}

/// Refuses any key that is neither a step's nor one of `other_keys`.
LoopDescription read_step(const JsonField& field, const Path& spec,
                          std::vector<std::string_view> other_keys);

}  // namespace tactus::rtexec
