#include "core/formats/task_graph.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/base/format.hpp"
#include "core/base/units.hpp"
#include "core/base/words.hpp"
#include "core/formats/json_optional.hpp"

namespace tactus {
namespace {

constexpr unsigned graph_version = 1;
constexpr unsigned schedule_version = 1;
/// A task with one `cost` is a few bytes of the file, but has a cost for each processor.
constexpr std::size_t most_costs = 20'000'000;

/// The places of tasks or of processors.
class IdTable {
 public:
  explicit IdTable(std::string_view noun, std::size_t expected = 0)
      : noun_(noun), places_(expected) {}

  bool add(const std::string& id) {
    return places_.try_emplace(id, places_.size()).second;
  }

  std::string add(const JsonField& field) {
    std::string id = id_in(field);
    if (!add(id)) {
      field.refuse(fmt::format("two {}s are named '{}'", noun_, excerpt(id)));
    }
    return id;
  }

  std::size_t place_of(const JsonField& field) const {
    const auto found = places_.find(id_in(field));
    if (found == places_.end()) {
      std::vector<std::string_view> known(places_.size());
      for (const auto& [id, place] : places_) {
        known[place] = id;
      }
      field.refuse(fmt::format("unknown {} '{}'; {}", noun_, excerpt(id_in(field)),
                               suggest(id_in(field), known)));
    }
    return found->second;
  }

 private:
  static std::string id_in(const JsonField& field) {
    return field.is_text() ? field.text() : std::to_string(field.count());
  }

  std::string_view noun_;
  std::unordered_map<std::string, std::size_t> places_;
};

double read_amount(const JsonField& field) {
  // No sum of a graph's costs then overflows.
  constexpr double largest = 1e18;
  if (field.number() < 0 || field.number() > largest) {
    field.refuse(fmt::format("expected a number from 0 to 1e18, found {}", field.number()));
  }
  return field.number();
}

std::optional<double> find_amount(const JsonField& field, std::string_view key) {
  const auto found = field.find(key);
  return found ? std::optional(read_amount(*found)) : std::nullopt;
}

std::string find_text(const JsonField& field, std::string_view key) {
  const auto found = field.find(key);
  return found ? found->text() : "";
}

/// A unit of time is a fixed word. Any other is the user's own, and keeps its letter case.
std::string read_unit(const JsonField& root) {
  const std::string unit = find_text(root, "unit");
  return nanoseconds_in(lower_case(unit)) > 0 ? lower_case(unit) : unit;
}

std::vector<TaskGraph::Processor> read_processors(const JsonField& list) {
  if (!list.is_list()) {
    return like_processors(list.count(1, most_processors));
  }
  IdTable names("processor");
  std::vector<TaskGraph::Processor> processors;
  for (const JsonField& item : list.items()) {
    if (item.is_object()) {
      item.allow_keys({"id", "pairs"});
      processors.push_back(
          {names.add(item.at("id")), item.find("pairs") && item.at("pairs").flag()});
    } else {
      processors.push_back({names.add(item)});
    }
  }
  if (processors.empty() || processors.size() > most_processors) {
    list.refuse(fmt::format("expected 1 to {} processors", most_processors));
  }
  return processors;
}

std::vector<double> read_costs(const JsonField& task, const std::string& id,
                               const std::vector<TaskGraph::Processor>& processors) {
  if (const auto cost = find_amount(task, "cost")) {
    if (task.find("costs")) {
      task.refuse(fmt::format("task '{}' has both 'cost' and 'costs'", excerpt(id)));
    }
    return std::vector<double>(processors.size(), *cost);
  }
  const std::vector<JsonField> items = task.items_or_none("costs");
  if (items.size() > processors.size()) {
    task.refuse(fmt::format("task '{}' has more costs than there are processors", excerpt(id)));
  }
  std::vector<double> costs;
  for (const TaskGraph::Processor& processor : processors) {
    if (costs.size() == items.size() || items[costs.size()].is_null()) {
      task.refuse(fmt::format("task '{}' has no cost for processor '{}'", excerpt(id),
                              excerpt(processor.id)));
    }
    costs.push_back(read_amount(items[costs.size()]));
  }
  return costs;
}

Shares read_shares(const JsonField& field) {
  std::vector<std::string_view> keys(resource_names.begin(), resource_names.end());
  keys.emplace_back("residency");
  field.allow_keys(keys);
  Shares shares{.residency = read_amount(field.at("residency"))};
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    shares.used.values[resource] = find_amount(field, resource_names[resource]).value_or(0);
    if (shares.used.values[resource] > 1) {
      field.at(resource_names[resource]).refuse("a share is from 0 to 1");
    }
  }
  return shares;
}

TaskGraph::Task read_task(const JsonField& field, const TaskGraph& graph, IdTable& names) {
  static const std::vector<std::string_view> keys{"id",       "cost",       "costs", "splittable",
                                                  "deadline", "split_cost", "name",  "shares",
                                                  "kind",     "place"};
  field.allow_keys(keys);
  TaskGraph::Task task{.id = names.add(field.at("id")),
                       .split_cost = find_amount(field, "split_cost").value_or(0),
                       .deadline = find_amount(field, "deadline"),
                       .name = interned(find_text(field, "name")),
                       .kind = interned(find_text(field, "kind")),
                       .place = interned(find_text(field, "place"))};
  task.costs = read_costs(field, task.id, graph.processors);
  if (const auto parts = field.find("splittable"); parts && parts->is_flag()) {
    task.most_parts = parts->flag() ? most_processors : 1;
  } else if (parts) {
    task.most_parts = parts->count(1, most_processors);
  }
  if (const auto shares = field.find("shares")) {
    task.shares = read_shares(*shares);
  }
  return task;
}

TaskGraph::Edge read_edge(const JsonField& field, const IdTable& tasks) {
  static const std::vector<std::string_view> keys{"from", "to", "cost", "bytes", "reason"};
  field.allow_keys(keys);
  const auto bytes = field.find("bytes");
  return {tasks.place_of(field.at("from")), tasks.place_of(field.at("to")),
          find_amount(field, "cost").value_or(0), bytes ? bytes->count() : 0,
          interned(find_text(field, "reason"))};
}

void replace_processors(TaskGraph& graph, std::size_t count, const JsonField& root) {
  graph.processors = like_processors(count);
  for (TaskGraph::Task& task : graph.tasks) {
    const double cost = task.costs.front();
    if (std::ranges::count(task.costs, cost) != std::ssize(task.costs)) {
      root.refuse(
          fmt::format("--processors is for like processors, and the costs of task '{}' differ",
                      excerpt(task.id)));
    }
    task.costs.assign(count, cost);
  }
}

void put_text(Json& entry, const char* key, std::string_view text) {
  if (!text.empty()) {
    entry[key] = text;
  }
}

Json to_json(const TaskGraph::Task& task) {
  Json entry{{"id", task.id}};
  put_text(entry, "name", task.name);
  put_text(entry, "kind", task.kind);
  put_text(entry, "place", task.place);
  entry["costs"] = task.costs;
  if (task.most_parts > 1) {
    entry["splittable"] = task.most_parts;
    entry["split_cost"] = task.split_cost;
  }
  if (task.deadline) {
    entry["deadline"] = *task.deadline;
  }
  if (task.shares) {
    entry["shares"] = to_json(*task.shares);
  }
  return entry;
}

}  // namespace

std::string_view interned(std::string_view text) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> texts;
  const std::lock_guard lock(mutex);
  const auto found = texts.find(text);
  return found != texts.end() ? *found : *texts.emplace(text).first;
}

double makespan_of(const Schedule& schedule) {
  return schedule.empty() ? 0 : std::ranges::max(schedule, {}, &Placement::end).end;
}

std::vector<TaskGraph::Processor> like_processors(std::size_t count) {
  std::vector<TaskGraph::Processor> processors;
  while (processors.size() < count) {
    processors.push_back({fmt::format("p{}", processors.size() + 1)});
  }
  return processors;
}

TaskGraph load_graph(const Path& path, std::optional<std::size_t> processors) {
  const JsonField root = JsonField::open_written(path, "graph", graph_version);
  if (root.find("kernels")) {
    root.refuse("this is a loop's spec; `tactus graph` makes a graph of it");
  }
  root.allow_keys({"format", "version", "processors", "tasks", "edges", "unit", "deadline", "notes",
                   "critical_path", "critical_path_length", "work", "parallelism"});
  TaskGraph graph{.unit = read_unit(root), .deadline = find_amount(root, "deadline")};
  graph.processors = processors && !root.find("processors")
                         ? like_processors(*processors)
                         : read_processors(root.at("processors"));
  const std::vector<JsonField> listed = root.at("tasks").items();
  if (listed.size() * std::max(graph.processors.size(), processors.value_or(0)) > most_costs) {
    root.refuse(fmt::format("tasks times processors is above {}, which is the limit", most_costs));
  }
  IdTable tasks("task", 2 * listed.size());
  for (const JsonField& task : listed) {
    graph.tasks.push_back(read_task(task, graph, tasks));
  }
  for (const JsonField& edge : root.items_or_none("edges")) {
    graph.edges.push_back(read_edge(edge, tasks));
  }
  for (const JsonField& note : root.items_or_none("notes")) {
    graph.notes.push_back(note.text());
  }
  if (processors) {
    replace_processors(graph, *processors, root);
  }
  return graph;
}

Json to_json(const Shares& shares) {
  Json entry;
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    entry[std::string(resource_names[resource])] = shares.used.values[resource];
  }
  entry["residency"] = shares.residency;
  return entry;
}

void write_graph(const Path& file, const TaskGraph& graph, const CriticalPath& path) {
  Json document = new_document("graph", graph_version);
  put_text(document, "unit", graph.unit);
  document["deadline"] = or_null(graph.deadline);
  for (const TaskGraph::Processor& processor : graph.processors) {
    document["processors"].push_back(processor.pairs ? Json{{"id", processor.id}, {"pairs", true}}
                                                     : Json(processor.id));
  }
  document["notes"] = graph.notes;
  document["critical_path_length"] = path.length;
  document["work"] = path.work;
  document["parallelism"] = path.parallelism();
  const auto task_at = [&](std::size_t place) { return to_json(graph.tasks[place]); };
  const auto edge_at = [&](std::size_t place) {
    const TaskGraph::Edge& edge = graph.edges[place];
    Json entry;
    entry["from"] = graph.tasks[edge.from].id;
    entry["to"] = graph.tasks[edge.to].id;
    entry["cost"] = edge.cost;
    entry["bytes"] = edge.bytes;
    entry["reason"] = edge.reason;
    return entry;
  };
  const auto step_at = [&](std::size_t place) { return Json(graph.tasks[path.tasks[place]].id); };
  write_json(file, document,
             {{"tasks", graph.tasks.size(), task_at},
              {"edges", graph.edges.size(), edge_at},
              {"critical_path", path.tasks.size(), step_at}});
}

Schedule load_schedule(const Path& path, const TaskGraph& graph) {
  IdTable tasks("task");
  for (const TaskGraph::Task& task : graph.tasks) {
    tasks.add(task.id);
  }
  IdTable processors("processor");
  for (const TaskGraph::Processor& processor : graph.processors) {
    processors.add(processor.id);
  }
  Schedule schedule;
  const JsonField root = JsonField::open_written(path, "schedule", schedule_version);
  for (const JsonField& field : root.at("placements").items()) {
    field.allow_keys({"task", "processor", "start", "end", "beside"});
    const auto beside = field.find("beside");
    schedule.push_back({tasks.place_of(field.at("task")),
                        processors.place_of(field.at("processor")), read_amount(field.at("start")),
                        read_amount(field.at("end")),
                        beside ? std::optional(tasks.place_of(*beside)) : std::nullopt});
  }
  return schedule;
}

Json to_json(const TaskGraph& graph, const Schedule& schedule) {
  Json document = new_document("schedule", schedule_version);
  put_text(document, "unit", graph.unit);
  document["makespan"] = makespan_of(schedule);
  Json& placements = document["placements"] = Json::array();
  for (const Placement& placement : schedule) {
    placements.push_back({{"task", graph.tasks[placement.task].id},
                          {"processor", graph.processors[placement.processor].id},
                          {"start", placement.start},
                          {"end", placement.end}});
    if (placement.beside) {
      placements.back()["beside"] = graph.tasks[*placement.beside].id;
    }
  }
  return document;
}

}  // namespace tactus
