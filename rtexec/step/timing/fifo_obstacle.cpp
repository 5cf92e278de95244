#include "rtexec/step/timing/fifo_obstacle.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "core/base/first_line.hpp"
#include "core/base/format.hpp"

namespace tactus::rtexec {
namespace {

/// In the first version of control groups. The second does not show real-time budgets.
std::string cpu_group(const Path& system) {
  std::ifstream groups(system / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.find(":cpu:") != std::string::npos || line.find(":cpu,") != std::string::npos) {
      return line.substr(line.find(":/") + 1);
    }
  }
  return "";
}

}  // namespace

bool has_right_to_fifo(int priority) {
  rlimit limit{};
  ::getrlimit(RLIMIT_RTPRIO, &limit);
  return ::geteuid() == 0 || limit.rlim_cur >= static_cast<rlim_t>(priority);
}

FifoObstacle find_fifo_obstacle(const Path& system, bool has_right) {
  const std::string lift = "sysctl kernel.sched_rt_runtime_us=-1";
  const std::string in_container = "in a container, give it CAP_SYS_NICE";
  const bool has_budgets = first_line(system / "proc/sys/kernel/sched_rt_runtime_us") != "-1";
  const std::string group = cpu_group(system);
  const Path budget = system / ("sys/fs/cgroup/cpu" + group) / "cpu.rt_runtime_us";
  if (has_budgets && !group.empty() && first_line(budget) == "0") {
    return {
        fmt::format("real-time group scheduling gives the control group {} no time, even for root",
                    group),
        fmt::format("{}, or write a budget to {} and its parents'", lift, budget.string())};
  }
  if (!has_right) {
    return {"it needs CAP_SYS_NICE, or a higher `ulimit -r`",
            "add \"USER - rtprio 99\" to /etc/security/limits.conf, and log in again"};
  }
  if (has_budgets) {
    return {"this user has the right, so real-time group scheduling or a container forbids it",
            fmt::format("on a kernel with CONFIG_RT_GROUP_SCHED, {}; {}", lift, in_container)};
  }
  return {"this user has the right, so a container or a security module forbids it", in_container};
}

}  // namespace tactus::rtexec
