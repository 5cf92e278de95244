#include "rtexec/choice/load.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>
#include <utility>

#include "core/device/nvml.hpp"

namespace tactus::choice {
namespace {

/// The ticks in which each core has worked.
std::vector<double> read_core_ticks() {
  std::vector<double> cores;
  std::ifstream file("/proc/stat");
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line) && line.starts_with("cpu")) {
    std::size_t core = 0;
    double user = 0;
    double nice = 0;
    double system = 0;
    std::istringstream(line.substr(3)) >> core >> user >> nice >> system;
    cores.resize(std::max(cores.size(), core + 1));
    cores[core] = user + nice + system;
  }
  return cores;
}

/// A thread's ticks, and the core that it last ran on.
std::pair<double, std::size_t> read_thread(const std::filesystem::path& folder) {
  // proc(5) numbers the fields from 1, and the name in brackets is the second.
  constexpr std::size_t user = 14 - 3;
  constexpr std::size_t system = 15 - 3;
  constexpr std::size_t core = 39 - 3;
  std::string line;
  std::getline(std::ifstream(folder / "stat"), line);
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() <= core) {
    return {0, SIZE_MAX};
  }
  return {std::stod(fields[user]) + std::stod(fields[system]), std::stoul(fields[core])};
}

}  // namespace

LoadWatch::LoadWatch(std::vector<device::DeviceInfo> devices, MultiDeviceChannel& channel)
    : devices_(std::move(devices)),
      channel_(channel),
      core_ticks_(read_core_ticks()),
      busy_nanoseconds_(devices_.size()) {}

std::vector<int> LoadWatch::own_processes() const {
  std::vector<int> alive;
  for (const int process : channel_.processes) {
    if (process > 0 && ::kill(process, 0) == 0) {
      alive.push_back(process);
    }
  }
  return alive;
}

std::vector<double> LoadWatch::others_seconds() {
  std::vector<double> before = std::exchange(core_ticks_, read_core_ticks());
  before.resize(core_ticks_.size());
  const auto tick = 1 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  std::vector<double> seconds;
  seconds.reserve(before.size());
  for (std::size_t core = 0; core < before.size(); ++core) {
    seconds.push_back((core_ticks_[core] - before[core]) * tick);
  }
  std::map<std::string, double> earlier = std::exchange(thread_ticks_, {});
  for (const int process : own_processes()) {
    std::error_code gone;
    std::filesystem::directory_iterator thread("/proc/" + std::to_string(process) + "/task", gone);
    for (; !gone && thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
      const auto [ticks, core] = read_thread(thread->path());
      thread_ticks_[thread->path()] = ticks;
      if (core < seconds.size()) {
        seconds[core] -= (ticks - earlier[thread->path()]) * tick;
      }
    }
  }
  return seconds;
}

double LoadWatch::card_load(std::size_t device, double seconds) {
  const std::uint64_t now = channel_.devices.at(device).busy_nanoseconds;
  const double own =
      static_cast<double>(now - std::exchange(busy_nanoseconds_[device], now)) * 1e-9;
  const auto card = device::nvml::card_gauges(devices_[device].pci_address);
  // In a container NVML's process ids are not ours, so they are only counted.
  const std::size_t ours = now > 0 ? own_processes().size() : 0;
  if (!card || card->processes() <= ours) {
    return 0;
  }
  // Where the card does not tell, another process counts as filling it.
  return card->utilisation().value_or(1) - own / seconds;
}

void LoadWatch::look(double seconds) {
  // Ticks are coarse, and a thread's may have been spent on another core.
  constexpr double noise = 0.2;
  const std::vector<double> others = others_seconds();
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    DeviceStatus& live = channel_.devices.at(device);
    double load = 0;
    if (devices_[device].type != device::DeviceType::cpu) {
      load = card_load(device, seconds);
    } else if (const std::size_t count = live.core_count > 0 ? live.core_count : others.size();
               count > 0 && live.first_core + count <= others.size()) {
      const auto cores = std::span(others).subspan(live.first_core, count);
      load =
          std::accumulate(cores.begin(), cores.end(), 0.0) / (seconds * static_cast<double>(count));
    }
    live.load = load < noise ? 0 : std::min(load, 1.0);
    live.highest_load = std::max<double>(live.highest_load, live.load);
  }
}

}  // namespace tactus::choice
