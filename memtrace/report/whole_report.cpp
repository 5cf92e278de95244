#include "memtrace/report/whole_report.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/format.hpp"
#include "core/base/units.hpp"
#include "core/formats/json_optional.hpp"

namespace tactus::memtrace {
namespace {

constexpr std::array basis_names{"measured", "predicted", "estimated"};

struct Source {
  std::uint64_t bytes = 0;
  /// A kernel's, or a call's.
  std::string name;
  CallSite site;
};

struct Part {
  PartKind kind = PartKind::unexplained;
  bool is_on_host = false;
  std::uint64_t bytes = 0;
  /// The largest first.
  std::vector<Source> sources;
};

PartKind part_of_allocation(MemoryKind kind, bool is_resident) {
  if (kind == MemoryKind::image) {
    return PartKind::arrays;
  }
  if (!is_resident && kind == MemoryKind::managed) {
    return PartKind::managed;
  }
  return !is_resident && traits_of(kind).is_on_host ? PartKind::pinned : PartKind::buffers;
}

/// The call sites of what the driver held at the peak.
void add_allocation_sites(const Report& report, const MemoryPeak& peak, Part& part) {
  std::map<std::size_t, std::uint64_t> bytes_by_site;
  for (std::size_t index = 0; index < report.trace.processes.size(); ++index) {
    const trace::Process& process = report.trace.processes[index];
    const auto timed = std::ranges::find_if(peak.shares, [&](const Share& share) {
      return share.kind == part.kind && share.process == index && share.time != 0;
    });
    const std::uint64_t time = timed != peak.shares.end() ? timed->time : peak.time;
    for (const trace::Allocation& allocation : process.allocations) {
      const trace::AllocationRecord& made = allocation.made;
      if (made.time <= time && time < or_process_end(allocation.destroyed, process) &&
          takes_driver_memory(process, allocation) &&
          part_of_allocation(made.kind, process.contexts[made.context].lives_in_host_memory()) ==
              part.kind) {
        bytes_by_site[report.sites.of_stack[index][made.stack]] += made.size_bytes;
      }
    }
  }
  for (const auto& [site, bytes] : bytes_by_site) {
    part.sources.push_back({std::min(bytes, part.bytes), "", report.sites.sites[site]});
  }
}

Part gather(const Report& report, const MemoryPeak& peak, PartKind kind, bool is_on_host) {
  constexpr std::size_t most_sources = 5;
  Part part{kind, is_on_host};
  for (const Share& share : peak.shares) {
    part.bytes += share.kind == kind ? share.bytes : 0;
    if (share.kind == kind && share.bytes > 0 && (share.name_text != 0 || share.stack != 0)) {
      const trace::Process& process = report.trace.processes[share.process];
      part.sources.push_back({share.bytes,
                              report.symbols.command_name(process.texts[share.name_text]),
                              site_at(process, share.stack, report.symbols)});
    }
  }
  const bool is_of_allocations = kind == PartKind::buffers || kind == PartKind::arrays ||
                                 kind == PartKind::pinned || kind == PartKind::managed;
  if (part.bytes > 0 && is_of_allocations) {
    add_allocation_sites(report, peak, part);
  }
  std::ranges::stable_sort(part.sources, std::greater{}, &Source::bytes);
  part.sources.resize(std::min(part.sources.size(), most_sources));
  return part;
}

std::vector<Part> parts_of(const Report& report, const WholeMemory& whole) {
  std::vector<Part> parts;
  for (const bool is_on_host : {false, true}) {
    for (std::size_t index = 0; index < part_names.size(); ++index) {
      const auto kind = static_cast<PartKind>(index);
      Part part = gather(report, is_on_host ? whole.host : whole.device, kind, is_on_host);
      if (part.bytes > 0 || (kind == PartKind::unexplained && is_on_host != whole.has_card)) {
        parts.push_back(std::move(part));
      }
    }
  }
  std::ranges::stable_sort(parts, std::greater{}, &Part::bytes);
  return parts;
}

std::string cause_text(const Part& part) {
  constexpr std::size_t room = 60;
  if (part.sources.empty()) {
    return part.kind == PartKind::kernel_stacks ? "no kernel asked for more than the default" : "";
  }
  const Source& first = part.sources.front();
  const std::string share = first.bytes < part.bytes ? format_size(first.bytes) + " " : "";
  const std::string name = first.name.empty() ? "" : first.name.substr(0, room) + ", ";
  return fmt::format("{}from {}{}", share, name, describe(first.site));
}

std::string basis_text(const WholeMemory& whole) {
  const std::string measured =
      format_size(whole.measured_bytes.value_or(0)) + " was measured on the traced device";
  if (whole.basis == Basis::estimated) {
    return "an estimate, of buffers and a fixed cost for contexts" +
           (whole.measured_bytes ? "; " + measured : "");
  }
  if (whole.basis == Basis::predicted) {
    return "predicted; " + measured;
  }
  if (!whole.has_card) {
    return "measured, as resident in the processes that use the device";
  }
  return fmt::format("measured {}{}", whole.is_by_card ? "for the whole card" : "by NVML",
                     whole.is_disturbed ? ", WHICH ANOTHER PROCESS MOVED" : "");
}

Json source_json(const Source& source) {
  return {{"bytes", source.bytes},
          {"name", source.name.empty() ? Json(nullptr) : Json(source.name)},
          {"frames", frames_json(source.site)}};
}

}  // namespace

void add_total(const Report& report, TextTable& table) {
  const std::optional<WholeMemory>& whole = report.usage.whole;
  if (!whole) {
    table.add(
        {"peak total", "unknown",
         report.usage.peak_real_bytes ? "the profile lacks the fixed cost of a context" : ""});
    return;
  }
  table.add({"peak total", format_size(whole->total_bytes()), basis_text(*whole)});
  if (whole->device.bytes() > 0 && whole->host.bytes() > 0) {
    table.add({"  on the device", format_size(whole->device.bytes()), ""});
    table.add({"  on the host", format_size(whole->host.bytes()), ""});
  }
  if (whole->lean_bytes) {
    table.add({"  if lean", format_size(*whole->lean_bytes), "predicted for `tactus run --lean`"});
  }
}

Rows part_rows(const Report& report) {
  Rows rows;
  if (const std::optional<WholeMemory>& whole = report.usage.whole) {
    const bool has_both = whole->has_card && whole->has_shared_memory;
    for (const Part& part : parts_of(report, *whole)) {
      rows.push_back({fmt::format("{}{}", names_of(part.kind).label,
                                  has_both && part.is_on_host ? ", on the host" : ""),
                      format_size(part.bytes), cause_text(part)});
    }
  }
  return rows;
}

std::string parts_text(const Report& report) {
  if (!report.usage.whole || report.usage.whole->basis == Basis::estimated) {
    return "";
  }
  TextTable table;
  for (const auto& row : part_rows(report)) {
    table.add(row);
  }
  return "\nThe total, by part\n" + table.render();
}

void add_whole_json(const Report& report, Json& document) {
  for (const char* const key :
       {"peak_total_bytes", "peak_total_basis", "peak_measured_bytes", "peak_device_bytes",
        "peak_host_bytes", "peak_lean_bytes", "measurement"}) {
    document[key] = nullptr;
  }
  document["peak_parts"] = Json::array();
  document["measured_over_time"] = Json::array();
  if (!report.usage.whole) {
    return;
  }
  const WholeMemory& whole = *report.usage.whole;
  document["peak_total_bytes"] = whole.total_bytes();
  document["peak_total_basis"] = basis_names.at(static_cast<std::size_t>(whole.basis));
  document["peak_measured_bytes"] = or_null(whole.measured_bytes);
  document["peak_device_bytes"] = whole.device.bytes();
  document["peak_host_bytes"] = whole.host.bytes();
  document["peak_lean_bytes"] = or_null(whole.lean_bytes);
  if (whole.basis != Basis::estimated) {
    const char* const of_card = whole.is_by_card ? "card" : "process";
    document["measurement"] = {{"counter", whole.has_card ? of_card : "resident"},
                               {"disturbed", whole.is_disturbed},
                               {"shared_memory", whole.has_shared_memory},
                               {"excess_bytes", whole.excess_bytes}};
  }
  for (const Part& part : parts_of(report, whole)) {
    Json sources = Json::array();
    std::ranges::transform(part.sources, std::back_inserter(sources), source_json);
    document["peak_parts"].push_back({{"kind", names_of(part.kind).key},
                                      {"bytes", part.bytes},
                                      {"memory", part.is_on_host ? "host" : "device"},
                                      {"sources", std::move(sources)}});
  }
  for (const WholeMemory::Moment& moment : whole.over_time) {
    document["measured_over_time"].push_back(
        {{"time_s", report.signed_seconds_at(moment.time)}, {"bytes", moment.bytes}});
  }
}

void note_whole(const Report& report, std::vector<std::string>& notes) {
  constexpr std::uint64_t noticeable_share = 100;
  if (!report.usage.whole) {
    return;
  }
  const WholeMemory& whole = *report.usage.whole;
  if (whole.basis == Basis::estimated) {
    notes.push_back(fmt::format(
        "The total is an estimate, and leaves out kernels' stacks, modules, graphs and the rest of "
        "the process: {}.",
        whole.measured_bytes ? "they carry over only from card to card and from CPU to CPU"
                             : "the trace is too old to hold a measurement, or its device has no "
                               "counter that Tactus knows"));
    if (report.usage.total_has_several_contexts) {
      notes.emplace_back("The total counts each context until its process ends, even if released.");
    }
    return;
  }
  if (whole.basis == Basis::predicted && !whole.has_card) {
    notes.emplace_back(
        "The prediction takes the compiler and the rest of the process to be as large as on the "
        "traced device.");
  } else if (whole.basis == Basis::predicted) {
    notes.emplace_back(
        "The prediction takes modules, the heap, graphs, streams and CUDA's arrays to be as large "
        "as on the traced device, and leaves out what was unexplained there.");
  }
  if (whole.stack_threads == 0) {
    notes.emplace_back(
        "The profile lacks the rules of kernels' stacks, so stacks beyond the default are taken to "
        "be as large as on the traced device.");
  }
  if (whole.untouched_bytes > whole.host.bytes() / noticeable_share) {
    notes.push_back(fmt::format(
        "At least {} of the buffers was not resident. The part `buffers` is the most that they can "
        "have taken, and some of it may be the rest of the process.",
        format_size(whole.untouched_bytes)));
  }
  if (whole.has_shared_memory &&
      std::ranges::any_of(report.trace.processes, &trace::Process::is_cut_short)) {
    notes.emplace_back(
        "The total may lack what a process took in its last moments, since it did not exit "
        "normally.");
  }
  if (whole.is_disturbed) {
    notes.emplace_back(
        "NVML does not list the program here, and another process moved the card's counter. Trace "
        "again while nothing else uses the card.");
  }
  if (whole.has_integrated_gpu) {
    notes.emplace_back(
        "The device and the host have one memory. On a Jetson the total has the GPU memory that "
        "other programs took meanwhile, and elsewhere it may lack some of the driver's, so compare "
        "it with the fall in the board's available memory.");
  }
  if (whole.excess_bytes > whole.device.bytes() / noticeable_share) {
    notes.push_back(fmt::format("The parts came to {} more than was measured, and are cut to fit.",
                                format_size(whole.excess_bytes)));
  }
}

}  // namespace tactus::memtrace
