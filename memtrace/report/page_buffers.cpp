#include "memtrace/report/page_buffers.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <queue>

#include "memtrace/report/page_values.hpp"

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::Process;

// These keep the page small and quick, however long the trace is.
constexpr std::size_t most_by_area = 30000;
constexpr std::size_t most_at_peak = 5000;
constexpr std::size_t most_of_findings = 10000;
constexpr std::size_t most_stacks = 10000;
constexpr std::size_t most_frames = 100000;
constexpr std::size_t most_name_bytes = 2 << 20;
constexpr std::size_t most_listed_users = 200000;

/// The largest first. Those for which `weight_of` gives nothing are left out.
std::vector<BufferId> heaviest(const trace::Trace& trace, std::size_t most, auto weight_of) {
  using Ranked = std::tuple<double, std::size_t, std::uint64_t>;
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> kept;
  for (std::size_t index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
      const std::optional<double> weight = weight_of(process, process.allocations[id - 1]);
      if (weight && (kept.size() < most || *weight > std::get<double>(kept.top()))) {
        kept.emplace(*weight, index, id);
      }
      if (kept.size() > most) {
        kept.pop();
      }
    }
  }
  std::vector<BufferId> buffers;
  for (; !kept.empty(); kept.pop()) {
    buffers.push_back({std::get<1>(kept.top()), std::get<2>(kept.top())});
  }
  std::ranges::reverse(buffers);
  return buffers;
}

/// What buffers have in common, each thing once. A null in place of one means that it did not fit.
class SharedTables {
 public:
  explicit SharedTables(const Report& report) : report_(report) {}

  Json site_name(std::size_t site) {
    const auto [entry, is_new] = site_names_.try_emplace(site);
    if (is_new && name_bytes_ < most_name_bytes) {
      entry->second = name(describe(report_.sites.sites[site]));
    }
    return entry->second;
  }

  /// Its innermost frame, or -1 if it has none.
  Json stack(std::size_t process, std::uint32_t id) {
    const auto [entry, is_new] = stacks_.try_emplace({process, id});
    const bool fits = stacks_.size() <= most_stacks && frames_.size() < most_frames &&
                      name_bytes_ < most_name_bytes;
    if (is_new && fits) {
      entry->second = add_frames(report_.symbols.frames(report_.trace.processes[process], id));
    }
    return entry->second;
  }

  Json users(const BufferId& buffer) {
    const BufferUsers& users = report_.behaviours[buffer.process].users;
    const std::uint32_t list = users.list_of(buffer.id);
    const auto [entry, is_new] = user_list_places_.try_emplace({buffer.process, list});
    if (is_new && listed_users_ < most_listed_users && name_bytes_ < most_name_bytes) {
      entry->second = user_lists_.size();
      std::vector<std::size_t>& names = user_lists_.emplace_back();
      for (const std::uint32_t text : users.names_in(list)) {
        names.push_back(user_name(buffer.process, text));
      }
      listed_users_ += names.size();
    }
    return entry->second;
  }

  void add_to(Json& columns) const {
    columns["names"] = names_;
    columns["frames"] = frames_;
    columns["user_lists"] = user_lists_;
  }

 private:
  /// Its caller or -1, and the names of its function with its line, and of its file.
  using FrameRow = std::tuple<std::int64_t, std::size_t, std::size_t>;
  using OfProcess = std::pair<std::size_t, std::uint32_t>;

  std::size_t name(const std::string& text) {
    const auto [entry, is_new] = name_places_.try_emplace(clipped(text), names_.size());
    if (is_new) {
      names_.push_back(entry->first);
      name_bytes_ += entry->first.size();
    }
    return entry->second;
  }

  std::size_t user_name(std::size_t process, std::uint32_t text) {
    const auto [entry, is_new] = user_names_.try_emplace({process, text});
    if (is_new) {
      entry->second =
          name(report_.symbols.command_name(report_.trace.processes[process].texts[text]));
    }
    return entry->second;
  }

  std::int64_t add_frames(const std::vector<Frame>& stack) {
    std::int64_t caller = -1;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const std::string& file = frame->source.line != 0 ? frame->source.file : frame->module;
      const FrameRow row{caller, name(describe(*frame)), name(file)};
      const auto [entry, is_new] = frame_places_.try_emplace(row, std::ssize(frames_));
      if (is_new) {
        frames_.push_back(row);
      }
      caller = entry->second;
    }
    return caller;
  }

  const Report& report_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> name_places_;
  std::size_t name_bytes_ = 0;
  std::map<std::size_t, Json> site_names_;
  std::vector<FrameRow> frames_;
  std::map<FrameRow, std::int64_t> frame_places_;
  std::map<OfProcess, Json> stacks_;
  std::vector<std::vector<std::size_t>> user_lists_;
  std::map<OfProcess, Json> user_list_places_;
  std::map<OfProcess, std::size_t> user_names_;
  std::size_t listed_users_ = 0;
};

}  // namespace

PageBuffers::PageBuffers(const Report& report, std::span<const Finding> findings)
    : report_(report) {
  // One of each finding in turn, so that a finding of thousands crowds out no other.
  std::size_t longest = 0;
  for (const Finding& finding : findings) {
    longest = std::max(longest, finding.buffers.size());
  }
  for (std::size_t turn = 0; turn < longest && held_.size() < most_of_findings; ++turn) {
    for (const Finding& finding : findings) {
      if (turn < finding.buffers.size()) {
        hold(finding.buffers[turn]);
      }
    }
  }
  const auto size_at_peak = [&](const Process& process, const Allocation& allocation) {
    const bool is_live = is_live_at(process, allocation, report.usage.peak_requested_time);
    return is_live ? std::optional(static_cast<double>(own_bytes(allocation))) : std::nullopt;
  };
  for (const BufferId& buffer : heaviest(report.trace, most_at_peak, size_at_peak)) {
    hold(buffer);
  }
  const auto area = [](const Process& process, const Allocation& allocation) {
    const std::uint64_t life = or_process_end(allocation.released, process) - allocation.made.time;
    return static_cast<double>(own_bytes(allocation)) * static_cast<double>(life);
  };
  for (const BufferId& buffer : heaviest(report.trace, most_by_area, area)) {
    hold(buffer);
  }
}

void PageBuffers::hold(const BufferId& buffer) {
  if (places_.try_emplace({buffer.process, buffer.id}, held_.size()).second) {
    held_.push_back(buffer);
  }
}

std::vector<std::size_t> PageBuffers::places_of(const Finding& finding) const {
  std::vector<std::size_t> places;
  for (const BufferId& buffer : finding.buffers) {
    if (const auto place = places_.find({buffer.process, buffer.id}); place != places_.end()) {
      places.push_back(place->second);
    }
  }
  return places;
}

Json PageBuffers::columns() const {
  SharedTables tables(report_);
  std::map<std::string_view, Json::array_t> columns;
  for (const BufferId& buffer : held_) {
    const Process& process = report_.trace.processes[buffer.process];
    const Allocation& allocation = process.allocations[buffer.id - 1];
    const trace::AllocationRecord& made = allocation.made;
    const std::size_t site = report_.sites.of_stack[buffer.process][made.stack];
    const auto age_at = [&](std::uint64_t time) {
      return time == trace::never ? Json() : Json(static_cast<std::int64_t>(time - made.time));
    };
    const bool is_used = allocation.first_use != trace::never;
    columns["process"].emplace_back(buffer.process);
    columns["id"].emplace_back(buffer.id);
    columns["parent"].emplace_back(made.parent);
    columns["kind"].emplace_back(index_of(made.kind));
    columns["bytes"].emplace_back(made.size_bytes);
    columns["is_part"].emplace_back(made.storage == trace::Storage::parent ? 1 : 0);
    columns["start"].emplace_back(page_time(report_, made.time));
    columns["life"].push_back(age_at(or_process_end(allocation.released, process)));
    columns["is_released"].emplace_back(allocation.released != trace::never ? 1 : 0);
    columns["first_use"].push_back(age_at(allocation.first_use));
    columns["last_use"].push_back(is_used ? age_at(allocation.last_use) : Json());
    columns["site"].emplace_back(site);
    columns["site_name"].push_back(tables.site_name(site));
    columns["stack"].push_back(tables.stack(buffer.process, made.stack));
    columns["users"].push_back(tables.users(buffer));
  }
  Json document{{"count", held_.size()}};
  for (auto& [key, values] : columns) {
    document[std::string(key)] = std::move(values);
  }
  for (const MemoryTraits& traits : memory_kinds) {
    document["kinds"].push_back(traits.key);
  }
  tables.add_to(document);
  return document;
}

}  // namespace tactus::memtrace
