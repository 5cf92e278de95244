#pragma once

// The file that `tactus run --devices` and the injected library both map. It lasts for one run of
// one build, so it has no version.

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace tactus {

constexpr std::size_t most_devices = 8;

enum class Policy { time, load, energy, edp };
enum class Partitioning { adaptive, fixed, dynamic };

struct DeviceStatus {
  /// Its N in cl:N, and its cores if they are chosen.
  unsigned index = 0;
  unsigned first_core = 0;
  unsigned core_count = 0;
  /// 0 unless the user has given shares.
  double share = 0;

  // From `tactus run`, which watches the sensors.
  std::atomic<double> idle_watts;
  std::atomic<double> busy_watts;
  std::atomic<double> load;
  std::atomic<double> highest_load;

  // From the program's processes.
  std::atomic<std::uint64_t> busy_nanoseconds;
  /// The predicted time of what they have on the device now.
  std::atomic<std::int64_t> backlog_nanoseconds;
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> bytes_in;
  std::atomic<std::uint64_t> bytes_out;
};

/// Something that is wrong with split launches, in the words of the first that had it.
struct SplitWarning {
  std::atomic<std::uint64_t> launches;
  std::array<char, 160> text;

  void add(std::string_view words) {
    if (launches++ == 0) {
      words.copy(text.data(), text.size() - 1);
    }
  }
};

/// The launches of all kernels of one name that met one fate.
struct KernelTally {
  /// Of the two texts; 0 while the entry is free.
  std::atomic<std::uint64_t> key;
  std::array<char, 96> kernel;
  /// Why they ran whole. Empty if they were split.
  std::array<char, 224> reason;
  std::atomic<std::uint64_t> launches;
  /// One slice may have read what another wrote.
  SplitWarning race;
  /// The split gave other bytes than the whole launch.
  SplitWarning difference;
};

struct MultiDeviceChannel {
  /// The first is the one that the program sees.
  std::array<DeviceStatus, most_devices> devices;
  unsigned device_count = 0;
  Policy policy = Policy::time;
  Partitioning partitioning = Partitioning::adaptive;
  bool may_split = false;
  bool always_split = false;
  bool verifies_split = false;
  /// The kernels of --no-split, with a space on each side of each.
  std::array<char, 4096> unsplit_kernels{};
  /// Where summaries are asked for, and the folder of binaries' sources and of histories.
  std::array<char, 4096> socket{};
  std::array<char, 4096> cache{};

  std::atomic<std::uint32_t> process_count;
  /// The latest that have started.
  std::array<std::atomic<int>, 64> processes;
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> launches_split;
  std::atomic<std::uint64_t> launches_verified;
  std::atomic<std::uint64_t> launches_differing;
  /// Those that ran whole on another device than the first.
  std::atomic<std::uint64_t> launches_moved;
  /// Bytes that had to be compared to tell which device wrote them.
  std::atomic<std::uint64_t> bytes_compared;
  std::array<KernelTally, 1024> tallies;
};

}  // namespace tactus
