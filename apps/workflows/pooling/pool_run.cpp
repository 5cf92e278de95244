#include "apps/workflows/pooling/pool_run.hpp"

#include <fcntl.h>

#include "apps/workflows/pooling/sub_buffer_worker.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/formats/pool_channel.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::workflows {
namespace {

// In the order of PassReason.
constexpr std::array<std::pair<const char*, const char*>, pass_reason_count> pass_reasons{{
    {"host_memory", "CL_MEM_USE_HOST_PTR, CL_MEM_ALLOC_HOST_PTR or registered memory"},
    {"special_flags", "properties or special flags"},
    {"several_devices", "a context of several devices"},
    {"unseen_commands", "commands that the pool cannot follow"},
    {"driver_refused", "the driver gave the pool no room, or cannot divide it safely"},
    {"image", "images or CUDA arrays"},
    {"svm", "shared virtual memory"},
    {"managed", "managed memory"},
    {"stream_ordered", "stream-ordered memory"},
    {"virtual_memory", "virtual memory"},
    {"unpooled_size", "sizes that the plan leaves out, such as those shared with other processes"},
    {"zero_copy", "buffers that share their host arrays"},
    {"in_callback", "made inside a callback, where the pool must not wait"},
    {"forked", "a context made before a fork"},
}};

template <typename Value>
ChannelList<Value> append(std::string& bytes, const std::vector<Value>& values) {
  const ChannelList<Value> list{bytes.size(), values.size()};
  if (!values.empty()) {
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
  }
  return list;
}

std::string channel_bytes(const Plan& plan, const PoolSettings& settings,
                          const std::string& socket) {
  std::string bytes(sizeof(PoolChannel), '\0');
  std::vector<ChannelPool> pools;
  pools.reserve(plan.pools.size());
  for (const PoolPlan& pool : plan.pools) {
    pools.push_back({digest(pool.program), pool.context, pool.memory, pool.pool_bytes,
                     pool.block_bytes == 0 ? UINT64_MAX : pool.block_bytes,
                     append(bytes, pool.slots), append(bytes, pool.unpooled_sizes),
                     append(bytes, pool.objects), pool.uses_free_room});
  }
  const PoolChannel header{
      .settings = settings,
      .pools = append(bytes, pools),
      .final_histories = append(bytes, plan.final_histories),
      .mirrored = append(bytes, plan.zero_copy ? plan.mirrored : std::vector<MirrorClass>{}),
      .socket = append(bytes, std::vector(socket.begin(), socket.end()))};
  return bytes.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
}

}  // namespace

PoolRun::PoolRun(ChildSetup& setup, const Path& scratch, const std::optional<Plan>& plan,
                 PoolSettings settings)
    : channel_(scratch / "pool") {
  settings.has_plan = plan.has_value();
  settings.short_lifetimes = plan && plan->short_lifetimes;
  settings.stack_bytes = plan ? plan->stack_bytes : 0;
  settings.unpooled_kinds |= plan ? plan->unpooled_kinds : MemoryKinds{};
  const Path socket = scratch / "drivers";
  const std::string bytes = channel_bytes(plan.value_or(Plan{}), settings, socket);
  std::filesystem::remove(socket);
  std::filesystem::remove(channel_);
  // Not write_file, whose flush to disk would delay every start for a file that is soon removed.
  if (!write_all(Descriptor(channel_, O_WRONLY | O_CREAT).get(), bytes)) {
    fail("cannot write {}; is the disk full?", channel_.string());
  }
  server_.emplace(socket, answer_sub_buffer_request);
  setup.environment[environment::pool_channel] = channel_;
}

PoolSummary PoolRun::summary() const {
  const MappedFile file(channel_);
  if (file.bytes().size() < sizeof(PoolChannel)) {
    fail("{} was damaged while the program ran", channel_.string());
  }
  const auto& shared = *reinterpret_cast<const PoolChannel*>(file.bytes().data());
  const PoolCounters& counters = shared.counters;
  PoolSummary summary{.planned = shared.settings.has_plan,
                      .processes = counters.processes,
                      .pool_bytes = counters.pool_bytes,
                      .blocks = counters.blocks,
                      .hits = counters.hits,
                      .misses = counters.misses,
                      .launches = counters.launches,
                      .refused = counters.refused,
                      .waits_kept = counters.waits_kept,
                      .frees_without_wait = counters.frees_without_wait,
                      .copies_dropped = counters.copies_dropped,
                      .mirrors_broken = counters.mirrors_broken,
                      .late_uses = counters.late_uses,
                      .reasons_to_wait = counters.reasons_to_wait.all(),
                      .reasons_to_pass = counters.reasons_to_pass.all(),
                      .lean = shared.settings.lean,
                      .lean_contexts = counters.lean_contexts,
                      .reasons_to_keep_stacks = counters.reasons_to_keep_stacks.all(),
                      .reasons_to_copy = counters.reasons_to_copy.all()};
  for (std::size_t reason = 0; reason < pass_reason_count; ++reason) {
    if (const std::uint64_t count = counters.passed[reason]) {
      summary.passed.push_back({pass_reasons[reason].first, pass_reasons[reason].second, count});
    }
  }
  return summary;
}

}  // namespace tactus::workflows
