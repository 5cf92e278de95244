#include "memtrace/record/cards.hpp"

#include <unistd.h>

#include <algorithm>

namespace tactus::memtrace {
namespace {

using device::nvml::ProcessBytes;

/// One newcomer is this process, under the id that the host has for it.
bool have_others_moved(const ProcessBytes& first, const ProcessBytes& now) {
  return now.size() > first.size() + 1 || !std::ranges::includes(now, first);
}

}  // namespace

bool Cards::add(const std::string& pci_address, bool has_context) {
  const auto counter = device::nvml::card_counter(pci_address);
  // By name, because OpenCL and CUDA may spell one address differently.
  const auto is_same = [&](const Card& card) { return card.counter.name == counter->name; };
  if (!counter || std::ranges::any_of(cards_, is_same)) {
    return false;
  }
  Card& card = cards_.emplace_back(*counter, device::nvml::process_counter(pci_address));
  if (!has_context) {
    card.first_bytes = card.counter.read();
    card.first_processes = card.processes().value_or(ProcessBytes{});
  }
  return true;
}

std::optional<std::uint64_t> Cards::used_bytes() const {
  std::uint64_t total = 0;
  for (const Card& card : cards_) {
    const std::optional<std::uint64_t> bytes = card.counter.read();
    if (!bytes) {
      return std::nullopt;
    }
    total += *bytes;
  }
  return total;
}

std::optional<CardsReading> Cards::read(std::uint64_t used_bytes, bool was_listed) const {
  CardsReading reading{.used_bytes = used_bytes, .is_listed = was_listed};
  std::uint64_t first_bytes = 0;
  bool has_others = false;
  bool has_all_lists = true;
  for (const Card& card : cards_) {
    const std::optional<ProcessBytes> listed = card.processes();
    const ProcessBytes now = listed.value_or(ProcessBytes{});
    const auto own = now.find(::getpid());
    if (own != now.end() && own->second) {
      reading.bytes += own->second.value_or(0);
      reading.is_listed = true;
    }
    has_all_lists = has_all_lists && listed;
    has_others = has_others || have_others_moved(card.first_processes, now);
    first_bytes += card.first_bytes.value_or(0);
  }
  if (reading.is_listed) {
    return has_all_lists ? std::optional(reading) : std::nullopt;
  }
  if (!std::ranges::all_of(cards_, [](const Card& card) { return card.first_bytes.has_value(); })) {
    return std::nullopt;
  }
  reading.counter = trace::Counter::card;
  reading.bytes = used_bytes - std::min(used_bytes, first_bytes);
  reading.is_disturbed = has_others || used_bytes < first_bytes;
  return reading;
}

}  // namespace tactus::memtrace
