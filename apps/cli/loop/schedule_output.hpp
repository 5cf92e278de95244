#pragma once

// What `tactus loop` says of a scheduled loop.

#include "rtexec/techniques/scheduled/scheduled.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::cli {

std::string schedule_text(const rtexec::ScheduleReport& report, const LoopStatistics& statistics);
std::string schedule_page(const rtexec::ScheduleReport& report, const LoopStatistics& statistics);
Json schedule_json(const rtexec::ScheduleReport& report);

}  // namespace tactus::cli
