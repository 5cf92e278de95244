#pragma once

#include <optional>

#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/request_server.hpp"
#include "core/formats/plan.hpp"
#include "core/formats/pool_channel.hpp"

namespace tactus::workflows {

/// What the pool did, over all of a program's processes.
struct PoolSummary {
  bool planned = false;
  std::uint64_t processes = 0;
  std::uint64_t pool_bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t launches = 0;
  std::uint64_t refused = 0;
  std::uint64_t waits_kept = 0;
  std::uint64_t frees_without_wait = 0;
  std::uint64_t copies_dropped = 0;
  std::uint64_t mirrors_broken = 0;
  std::uint64_t late_uses = 0;
  std::vector<std::string> reasons_to_wait;
  std::vector<std::string> reasons_to_pass;
  bool lean = false;
  std::uint64_t lean_contexts = 0;
  std::vector<std::string> reasons_to_keep_stacks;
  std::vector<std::string> reasons_to_copy;

  struct Passed {
    const char* key;
    const char* reason;
    std::uint64_t count;
  };
  /// Allocations that were left to the driver, for each reason that there were any.
  std::vector<Passed> passed;
};

/// Our side of the pool for one run. It must last while the program runs.
class PoolRun {
 public:
  /// Writes fresh files in `scratch`, and switches the pool on in `setup`.
  PoolRun(ChildSetup& setup, const Path& scratch, const std::optional<Plan>& plan,
          PoolSettings settings = {});

  /// Once the program has ended.
  PoolSummary summary() const;

 private:
  Path channel_;
  std::optional<RequestServer> server_;
};

}  // namespace tactus::workflows
