#pragma once

#include "rtexec/graphs/schedulers/annealing.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::schedule {

/// In the order of Algorithm.
inline const std::vector<std::string_view> algorithm_names{"heft", "cpop", "peft", "hdgeft",
                                                           "best"};

/// The placements are in the order of their starts, and have passed the validator.
Schedule make_schedule(const TaskGraph& graph, Algorithm algorithm, const Search& search = {});

}  // namespace tactus::schedule
