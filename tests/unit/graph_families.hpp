#pragma once

// Seeded task graphs, drawn as in the HEFT paper, for the tests and the benchmark.

#include <cmath>
#include <map>
#include <random>
#include <utility>

#include "core/formats/task_graph.hpp"

namespace tactus::families {

/// Tasks and edges without costs.
struct Outline {
  std::size_t tasks = 0;
  std::vector<std::pair<std::size_t, std::size_t>> edges;
};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }

  std::size_t below(std::size_t end) {
    return random_() % end;
  }

 private:
  std::mt19937_64 random_;
};

/// Levels that hold `width` tasks on average. Each task feeds `degree` of the next level.
inline Outline layered(std::size_t tasks, double width, std::size_t degree, Dice& dice) {
  Outline outline{tasks};
  std::size_t previous = 0;
  for (std::size_t first = 0; first < tasks;) {
    const auto drawn = static_cast<std::size_t>(dice.between(1, 2 * width));
    const std::size_t size = std::min(tasks - first, drawn);
    std::vector<bool> is_fed(size);
    for (std::size_t from = previous; from < first; ++from) {
      const std::size_t offset = dice.below(size);
      for (std::size_t edge = 0; edge < std::min(degree, size); ++edge) {
        is_fed[(offset + edge) % size] = true;
        outline.edges.emplace_back(from, first + (offset + edge) % size);
      }
    }
    for (std::size_t to = 0; to < size && first > 0; ++to) {
      if (!is_fed[to]) {
        outline.edges.emplace_back(previous + dice.below(first - previous), first + to);
      }
    }
    previous = std::exchange(first, first + size);
  }
  return outline;
}

/// A tree of recursive calls, and then butterflies. `points` is a power of two.
inline Outline fft(std::size_t points) {
  Outline outline{2 * points - 1};
  for (std::size_t task = 1; task < outline.tasks; ++task) {
    outline.edges.emplace_back((task - 1) / 2, task);
  }
  for (std::size_t stride = 1; stride < points; stride *= 2) {
    const std::size_t above = outline.tasks - points;
    for (std::size_t point = 0; point < points; ++point, ++outline.tasks) {
      outline.edges.emplace_back(above + point, outline.tasks);
      outline.edges.emplace_back(above + (point ^ stride), outline.tasks);
    }
  }
  return outline;
}

/// Tasks that each change one tile, and read others.
class Tiles {
 public:
  using Tile = std::pair<std::size_t, std::size_t>;

  void change(Tile tile, std::vector<Tile> read = {}) {
    read.push_back(tile);
    for (const Tile& each : read) {
      if (writers_.contains(each)) {
        outline.edges.emplace_back(writers_[each], outline.tasks);
      }
    }
    writers_[tile] = outline.tasks++;
  }

  Outline outline;

 private:
  std::map<Tile, std::size_t> writers_;
};

inline Outline gauss(std::size_t columns) {
  Tiles tiles;
  for (std::size_t pivot = 0; pivot + 1 < columns; ++pivot) {
    tiles.change({0, pivot});
    for (std::size_t column = pivot + 1; column < columns; ++column) {
      tiles.change({0, column}, {{0, pivot}});
    }
  }
  return tiles.outline;
}

inline Outline cholesky(std::size_t side) {
  Tiles tiles;
  for (std::size_t step = 0; step < side; ++step) {
    tiles.change({step, step});
    for (std::size_t row = step + 1; row < side; ++row) {
      tiles.change({row, step}, {{step, step}});
      tiles.change({row, row}, {{row, step}});
      for (std::size_t column = step + 1; column < row; ++column) {
        tiles.change({row, column}, {{row, step}, {column, step}});
      }
    }
  }
  return tiles.outline;
}

struct Costs {
  std::size_t processors = 4;
  /// The mean transfer over the mean task.
  double transfers = 1;
  /// A task's costs spread over this share of their mean.
  double spread = 1;
  bool are_splittable = false;
};

inline TaskGraph with_costs(const Outline& outline, const Costs& costs, Dice& dice) {
  constexpr double mean = 100;
  TaskGraph graph{like_processors(costs.processors)};
  for (std::size_t index = 0; index < outline.tasks; ++index) {
    TaskGraph::Task task{
        "t" + std::to_string(index), {}, costs.are_splittable ? costs.processors : 1, mean / 50};
    const double own = dice.between(0, 2 * mean);
    while (task.costs.size() < costs.processors) {
      task.costs.push_back(own * dice.between(1 - costs.spread / 2, 1 + costs.spread / 2));
    }
    graph.tasks.push_back(task);
  }
  for (const auto& [from, to] : outline.edges) {
    graph.edges.push_back({from, to, dice.between(0, 2 * mean * costs.transfers)});
  }
  return graph;
}

}  // namespace tactus::families
