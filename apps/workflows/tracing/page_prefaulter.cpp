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

void warm(const Path& part, off_t& warmed_bytes) {
  const Descriptor file(::open(part.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  if (size <= warmed_bytes) {
    return;
  }
  const auto bytes = static_cast<std::size_t>(size - warmed_bytes);
  void* const stretch = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), warmed_bytes);
  if (stretch != MAP_FAILED) {
    ::madvise(stretch, bytes, MADV_HUGEPAGE);
    ::madvise(stretch, bytes, MADV_POPULATE_READ);
    ::munmap(stretch, bytes);
  }
  warmed_bytes = size;
}

// A recorder closes its file each time that it has grown it.
void watch(const Path& folder, int changes, int stop) {
  std::map<std::string, off_t> warmed_bytes;
  std::array<pollfd, 2> sources{{{changes, POLLIN}, {stop, POLLIN}}};
  alignas(inotify_event) std::array<char, 4096> events{};
  while (::poll(sources.data(), sources.size(), -1) > 0 && sources[1].revents == 0) {
    const ssize_t length = ::read(changes, events.data(), events.size());
    for (ssize_t offset = 0; offset < length;) {
      const auto* const event = reinterpret_cast<const inotify_event*>(events.data() + offset);
      if (event->len > 0) {
        warm(folder / event->name, warmed_bytes[event->name]);
      }
      offset += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    }
  }
}

}  // namespace

PageWarmer::PageWarmer(const Path& parts_folder)
    : changes_(::inotify_init1(IN_CLOEXEC)), stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (stop_.get() < 0 ||
      ::inotify_add_watch(changes_.get(), parts_folder.c_str(), IN_CLOSE_WRITE) < 0) {
    return;
  }
  worker_ = start_quiet_thread(watch, parts_folder, changes_.get(), stop_.get());
}

PageWarmer::~PageWarmer() {
  if (worker_.joinable()) {
    ::eventfd_write(stop_.get(), 1);
    worker_.join();
  }
}

}  // namespace tactus::workflows
