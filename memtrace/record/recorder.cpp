#include "memtrace/record/recorder.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/clock.hpp"

namespace tactus::memtrace {

Recorder::Image::Image(const RecorderSettings& settings)
    : file(settings.folder, settings.entry), tables(file) {
  file.append(trace::ProgramRecord{tables.add_text(executable_path())});
}

std::uint64_t Recorder::Image::next_time() {
  last_time = std::max<std::uint64_t>(last_time + 1, monotonic_now().count());
  return last_time;
}

std::uint64_t Recorder::Image::id_of(const Use& use) const {
  if (!use.is_address) {
    const auto found = objects.find(use.memory);
    return found == objects.end() ? 0 : found->second.id;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(use.memory);
  const auto after = regions.upper_bound(address);
  if (after == regions.begin()) {
    return 0;
  }
  const auto& [start, region] = *std::prev(after);
  return address - start < region.size_bytes ? region.id : 0;
}

Recorder::Recorder(RecorderSettings settings)
    : settings_(std::move(settings)), image_(std::make_unique<Image>(settings_)) {}

template <typename Write>
void Recorder::record(Write write) noexcept {
  const std::lock_guard lock(mutex_);
  bool written = false;
  attempt([&] {
    if (!image_) {
      image_ = std::make_unique<Image>(settings_);
    }
    written = write(*image_);
  });
  if (!written && image_) {
    image_->file.count_lost_event();
  }
}

void Recorder::context_made(Handle context, const ContextFacts& facts) noexcept {
  record([&](Image& image) {
    std::uint32_t& id = image.contexts[context];
    id = ++image.last_context;
    return image.file.append(trace::ContextRecord{
        .device_name_text = image.tables.add_text(facts.device_name),
        .driver_version_text = image.tables.add_text(facts.driver_version),
        .devices = facts.devices,
        .is_cpu = facts.is_cpu ? 1U : 0U,
        .alignment_bytes = facts.alignment_bytes,
    });
  });
}

Ticket Recorder::allocated(const NewAllocation& allocation) noexcept {
  CallStack stack;
  capture_stack(stack);
  const auto thread = static_cast<std::uint32_t>(::gettid());
  Ticket ticket = 0;
  record([&](Image& image) {
    const trace::AllocationRecord made{
        .time = image.next_time(),
        .size_bytes = allocation.size_bytes,
        .parent = image.id_of(allocation.parent),
        .context = image.contexts[allocation.context],
        .stack = image.tables.stack(stack),
        .thread = thread,
        .kind = allocation.kind,
        .storage = allocation.storage,
        .initialised = static_cast<std::uint8_t>(allocation.initialised),
    };
    Live& live = allocation.kind == trace::MemoryKind::svm
                     ? image.regions[reinterpret_cast<std::uintptr_t>(allocation.memory)]
                     : image.objects[allocation.memory];
    live = {++image.last_allocation, allocation.size_bytes};
    ticket = inherited_tickets_ + live.id;
    return image.file.append(made);
  });
  return ticket;
}

void Recorder::retained(Handle memory) noexcept {
  record([&](Image& image) {
    const auto found = image.objects.find(memory);
    if (found != image.objects.end()) {
      ++found->second.references;
    }
    return true;
  });
}

void Recorder::released(Handle memory) noexcept {
  record([&](Image& image) {
    const auto found = image.objects.find(memory);
    if (found == image.objects.end() || --found->second.references > 0) {
      return true;
    }
    const std::uint64_t id = found->second.id;
    image.objects.erase(found);
    return image.file.append(trace::ReleaseRecord{image.next_time(), id});
  });
}

void Recorder::freed(Handle address) noexcept {
  record([&](Image& image) {
    const auto region = image.regions.extract(reinterpret_cast<std::uintptr_t>(address));
    if (region.empty()) {
      return true;
    }
    const std::uint64_t id = region.mapped().id;
    return image.file.append(trace::ReleaseRecord{image.next_time(), id}) &&
           image.file.append(trace::DestructionRecord{image.next_time(), id});
  });
}

void Recorder::destroyed(Ticket ticket) noexcept {
  record([&](Image& image) {
    return ticket <= inherited_tickets_ || image.file.append(trace::DestructionRecord{
                                               image.next_time(), ticket - inherited_tickets_});
  });
}

void Recorder::enqueued(const Command& command) noexcept {
  record([&](Image& image) {
    image.uses.clear();
    for (const Use& use : command.uses) {
      if (const std::uint64_t id = image.id_of(use)) {
        image.uses.push_back({.allocation = id, .access = use.access});
      }
    }
    const trace::CommandRecord enqueued{
        .time = image.next_time(),
        .queue = reinterpret_cast<std::uintptr_t>(command.queue),
        .name_text = image.tables.static_text(command.name),
        .blocking = command.blocking ? 1U : 0U,
    };
    return image.file.append(enqueued, std::as_bytes(std::span(image.uses)));
  });
}

void Recorder::lost_event() noexcept {
  record([](Image& /*image*/) { return false; });
}

void Recorder::process_exits() noexcept {
  const std::lock_guard lock(mutex_);
  if (image_) {
    image_->file.note_exit(image_->next_time());
  }
}

// No lock: the child has one thread, and the mutex may not have been unlocked for it yet.
void Recorder::forked() noexcept {
  if (image_) {
    inherited_tickets_ += image_->last_allocation;
    image_.reset();
  }
}

}  // namespace tactus::memtrace
