#include "memtrace/record/part_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>

#include "core/base/clock.hpp"
#include "core/base/retry.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::memtrace {
namespace {

constexpr std::size_t first_step_bytes = 64 * kib;
constexpr std::size_t huge_page_bytes = 2 * mib;
constexpr std::size_t largest_step_bytes = 16 * mib;

// The padded time makes names sort by age, and sets apart images that share a process id.
std::string part_name() {
  constexpr std::size_t time_digits = 20;
  const std::string time = std::to_string(monotonic_now().count());
  return std::string(time_digits - time.size(), '0') + time + "-" + std::to_string(::getpid()) +
         ".part";
}

// Going past this limit would raise SIGXFSZ in the program.
bool within_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

}  // namespace

PartFile::PartFile(const std::string& folder, trace::Entry entry,
                   std::optional<trace::KeepLimits> keep)
    : keep_(keep), part_path_(folder + "/" + part_name()), path_(part_path_) {
  if (grow(used_bytes_)) {
    header() = {.version = trace::format_version,
                .process_id = static_cast<std::uint32_t>(::getpid()),
                .entry = entry};
    if (keep_) {
      segmented_part_ = reinterpret_cast<trace::ProcessHeader*>(std::exchange(mapping_, nullptr));
      grow_at_bytes_ = 0;
    }
  } else {
    stop();
  }
}

PartFile::~PartFile() {
  if (mapping_ != nullptr) {
    ::munmap(mapping_, mapped_bytes_);
  }
  if (segmented_part_ != nullptr) {
    ::munmap(segmented_part_, first_step_bytes);
  }
}

// The file is opened anew each time, because programs close descriptors that they do not know.
// Its blocks are reserved first, because a write to a hole on a full disk raises SIGBUS.
bool PartFile::grow(std::size_t needed_bytes) {
  const std::size_t step = std::clamp(mapped_bytes_, first_step_bytes, largest_step_bytes);
  const std::size_t bytes = round_up(needed_bytes, step);
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  void* mapping = MAP_FAILED;
  if (file >= 0) {
    const auto start = static_cast<off_t>(mapped_bytes_);
    if (within_file_size_limit(bytes) &&
        ::posix_fallocate(file, start, static_cast<off_t>(bytes) - start) == 0) {
      mapping = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    ::close(file);
  }
  if (mapping == MAP_FAILED) {
    return false;
  }
  if (mapping_ != nullptr) {
    ::munmap(mapping_, mapped_bytes_);
  }
  mapping_ = static_cast<std::byte*>(mapping);
  // A fault for every page would be half of what tracing costs. This is only advice.
  if (step >= huge_page_bytes) {
    ::madvise(mapping_, bytes, MADV_HUGEPAGE);
  }
  mapped_bytes_ = bytes;
  grow_at_bytes_ = bytes - step / 2;
  return true;
}

void PartFile::stop() {
  full_ = true;
  grow_at_bytes_ = 0;
  warn_once(
      "the trace cannot grow (the disk is full, or `tactus trace` has ended); it stops here and "
      "the program goes on");
}

// Only a program that writes faster than `tactus` can read ever waits here.
bool PartFile::await_removal(std::uint64_t segment) const {
  using namespace std::chrono_literals;
  const std::string path = trace::segment_path(part_path_, segment);
  return retry_for(20s, 1ms, [&] {
    const bool is_gone = ::access(path.c_str(), F_OK) != 0;
    if (!is_gone) {
      warn_once("the program waits for room in the trace; a larger --keep may prevent that");
    }
    return is_gone;
  });
}

bool PartFile::begin_segment(std::size_t record_bytes) {
  const trace::KeepLimits limits = keep_.value();
  const std::uint32_t number = segmented_part_->segments;
  if (number >= limits.most_segments && !await_removal(number - limits.most_segments)) {
    return false;
  }
  if (mapping_ != nullptr) {
    ::munmap(std::exchange(mapping_, nullptr), mapped_bytes_);
  }
  path_ = trace::segment_path(part_path_, number);
  mapped_bytes_ = 0;
  used_bytes_ = sizeof(trace::ProcessHeader);
  if (!grow(std::max(limits.segment_bytes, used_bytes_ + record_bytes))) {
    ::unlink(path_.c_str());
    return false;
  }
  header().version = trace::format_version;
  grow_at_bytes_ = mapped_bytes_;
  std::atomic_ref(segmented_part_->segments).store(number + 1, std::memory_order_release);
  return true;
}

bool PartFile::make_room(std::size_t record_bytes) {
  if (keep_) {
    if (!full_ && !begin_segment(record_bytes)) {
      stop();
    }
    return !full_;
  }
  // It grows early, which gives `tactus trace` time to bring the new pages into memory.
  const std::size_t end = used_bytes_ + record_bytes;
  if (!full_ && !grow(std::max(end, mapped_bytes_ + 1))) {
    grow_at_bytes_ = mapped_bytes_;
    if (end > mapped_bytes_) {
      stop();
    }
  }
  return !full_;
}

void PartFile::count_lost_event() {
  if (part_header() != nullptr) {
    ++part_header()->lost_events;
  }
}

void PartFile::note_exit(std::uint64_t time) {
  if (part_header() != nullptr) {
    part_header()->exit_time = time;
  }
}

}  // namespace tactus::memtrace
