#pragma once

// A loop, or a set of tasks, as a JSON file gives it. See docs/loops.md and docs/tasks.md.

#include "rtexec/loop/plant/linear_plant.hpp"
#include "rtexec/loop/spec/step_spec.hpp"
#include "tactus/tasks.hpp"

namespace tactus::rtexec {

struct LoopSpec {
  LoopDescription loop;
  std::uint64_t steps = 1000;
  std::uint64_t allowed_misses = 0;
  std::optional<PlantDescription> plant;
};

struct TasksSpec {
  TaskSetDescription set;
  Nanoseconds duration = std::chrono::seconds(2);
  std::uint64_t allowed_misses = 0;
};

/// For commands that take other kinds of file too.
bool is_named_as_spec(const Path& path);
JsonField open_spec(const Path& path);
bool has_tasks(const JsonField& root);
LoopSpec read_loop_spec(const JsonField& root, const Path& path);
TasksSpec read_tasks_spec(const JsonField& root, const Path& path);

}  // namespace tactus::rtexec
