#include "apps/workflows/tracing/page_prefaulter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <map>

#include "apps/workflows/process/background_thread.hpp"

namespace tactus::workflows {
namespace {

void prefault(const Path& part, off_t& prefaulted_bytes) {
  const Descriptor file(::open(part.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  if (size <= prefaulted_bytes) {
    return;
  }
  const auto bytes = static_cast<std::size_t>(size - prefaulted_bytes);
  void* const range = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), prefaulted_bytes);
  if (range != MAP_FAILED) {
    ::madvise(range, bytes, MADV_HUGEPAGE);
    ::madvise(range, bytes, MADV_POPULATE_READ);
    ::munmap(range, bytes);
  }
  prefaulted_bytes = size;
}

// A recorder closes its file each time that it has grown it.
void watch(const Path& folder, int changes, int stop) {
  std::map<std::string, off_t> prefaulted_bytes;
  std::array<pollfd, 2> sources{{{changes, POLLIN}, {stop, POLLIN}}};
  alignas(inotify_event) std::array<char, 4096> events{};
  while (::poll(sources.data(), sources.size(), -1) > 0 && sources[1].revents == 0) {
    const ssize_t length = ::read(changes, events.data(), events.size());
    for (ssize_t offset = 0; offset < length;) {
      const auto* const event = reinterpret_cast<const inotify_event*>(events.data() + offset);
      if (event->len > 0) {
        prefault(folder / event->name, prefaulted_bytes[event->name]);
      }
      offset += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    }
  }
}

}  // namespace

PagePrefaulter::PagePrefaulter(const Path& parts_folder)
    : changes_(::inotify_init1(IN_CLOEXEC)), stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (stop_.get() < 0 ||
      ::inotify_add_watch(changes_.get(), parts_folder.c_str(), IN_CLOSE_WRITE) < 0) {
    return;
  }
  worker_ = start_background_thread(watch, parts_folder, changes_.get(), stop_.get());
}

PagePrefaulter::~PagePrefaulter() {
  if (worker_.joinable()) {
    ::eventfd_write(stop_.get(), 1);
    worker_.join();
  }
}

}  // namespace tactus::workflows
