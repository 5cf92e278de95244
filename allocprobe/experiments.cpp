#include "allocprobe/experiments.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "core/base/arithmetic.hpp"
#include "core/base/clock.hpp"
#include "core/base/fail.hpp"
#include "core/formats/allocator_model.hpp"

namespace tactus::allocprobe {
namespace {

using device::Device;
using Buffers = std::vector<std::unique_ptr<device::Buffer>>;

constexpr std::uint64_t tiny_bytes = 2 * kib;
constexpr std::uint64_t small_bytes = 56 * kib;
/// The most that one pile of small buffers may take.
constexpr std::uint64_t pile_limit_bytes = 64 * mib;
/// Above 32 MiB, the largest request that the C library will serve from its heap.
constexpr std::uint64_t large_bytes = 36 * mib;

std::uint64_t read_counter(Device& device) {
  const auto used = device.used_bytes();
  if (!used) {
    fail("the driver's memory counter stopped answering");
  }
  return *used;
}

std::uint64_t rise_since(Device& device, std::uint64_t before) {
  return std::max(read_counter(device), before) - before;
}

// Every buffer is used at once, because a lazy driver charges nothing until then.
std::uint64_t add_buffer(Device& device, Buffers& held, std::uint64_t bytes) {
  held.push_back(device.allocate(bytes, device::MemoryKind::device));
  return device.locate(*held.back());
}

std::vector<std::uint64_t> observe_addresses(Device& device) {
  constexpr std::uint64_t count = 256;
  Buffers held;
  std::vector<std::uint64_t> addresses;
  for (std::uint64_t index = 0; index < count; ++index) {
    // Sizes with no common factor, so that any factor in the addresses is the driver's.
    addresses.push_back(add_buffer(device, held, 1 + index * index % 1499));
  }
  return addresses;
}

Growth observe_growth(Device& device, Buffers& held, std::uint64_t request_bytes,
                      std::size_t wanted_steps) {
  Growth growth{request_bytes, {}};
  const std::uint64_t most = pile_limit_bytes / request_bytes;
  held.reserve(held.size() + most);
  growth.steps.reserve(wanted_steps);
  std::uint64_t before = read_counter(device);
  for (std::uint64_t made = 0; made < most && growth.steps.size() < wanted_steps; ++made) {
    add_buffer(device, held, request_bytes);
    const std::uint64_t after = read_counter(device);
    if (after > before) {
      growth.steps.push_back(after - before);
    }
    before = after;
  }
  return growth;
}

// A driver may free in another thread, and a late free would hide the next charge.
void await_return(Device& device, std::uint64_t level) {
  const Nanoseconds give_up = monotonic_now() + std::chrono::milliseconds(20);
  while (read_counter(device) > level && monotonic_now() < give_up) {
    std::this_thread::yield();
  }
}

Charge measure_charge(Device& device, std::uint64_t request_bytes) {
  std::array<Charge, 3> trials;
  for (Charge& trial : trials) {
    const std::uint64_t before = read_counter(device);
    auto buffer = device.allocate(request_bytes, device::MemoryKind::device);
    const std::uint64_t when_made = rise_since(device, before);
    device.locate(*buffer);
    trial = {request_bytes, when_made, rise_since(device, before)};
    buffer.reset();
    await_return(device, before + trial.when_used_bytes / 2);
  }
  // The median outvotes one trial in which something else moved the counter.
  std::ranges::sort(trials, {}, &Charge::when_used_bytes);
  return trials[1];
}

std::vector<Charge> observe_charges(Device& device) {
  const std::uint64_t base = std::min(large_bytes, device.info().max_allocation_bytes / 2) + 1;
  // Room that the driver already holds would serve a request unseen, so it is filled first.
  constexpr std::size_t most_fillers = 4;
  Buffers fillers;
  Charge first = measure_charge(device, base);
  while (first.when_used_bytes < base && fillers.size() < most_fillers) {
    add_buffer(device, fillers, base);
    first = measure_charge(device, base);
  }
  std::vector<Charge> charges{first};
  if (first.when_used_bytes < base) {
    return charges;
  }
  for (std::uint64_t extra = 256; extra <= base / 2; extra *= 2) {
    charges.push_back(measure_charge(device, base + extra));
  }
  // Bisect for the largest request that costs no more than the first: the rest is overhead.
  std::uint64_t fits = base;
  std::uint64_t too_large = first.when_used_bytes + 1;
  while (too_large - fits > 1) {
    const std::uint64_t middle = fits + (too_large - fits) / 2;
    charges.push_back(measure_charge(device, middle));
    (charges.back().when_used_bytes <= first.when_used_bytes ? fits : too_large) = middle;
  }
  return charges;
}

}  // namespace

Observations observe(Device& device) {
  Observations seen;
  seen.addresses = observe_addresses(device);
  seen.has_counter = device.used_bytes().has_value();
  if (seen.has_counter) {
    seen.charges = observe_charges(device);
    Buffers held;
    seen.small_growth = observe_growth(device, held, small_bytes, 8);
    seen.tiny_growth = observe_growth(device, held, tiny_bytes, 6);
  }
  return seen;
}

Validation validate(Device& device, const Profile& profile, std::uint64_t seed) {
  constexpr std::uint64_t operations = 400;
  constexpr std::size_t places = 32;
  // The model starts with nothing, so the driver must start with no room to spare.
  Buffers fillers;
  for (const std::uint64_t bytes : {small_bytes, tiny_bytes}) {
    observe_growth(device, fillers, bytes, 1);
    fillers.pop_back();
  }
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> size_exponent(std::log2(4.0 * kib), std::log2(4.0 * mib));
  AllocatorModel model(profile);
  Buffers live(places);
  Validation result{.operations = operations};
  const std::uint64_t start = read_counter(device);
  for (std::uint64_t done = 0; done < operations; ++done) {
    const std::size_t place = random() % places;
    if (live[place]) {
      live[place].reset();
      model.release(place);
    } else {
      const auto bytes = static_cast<std::uint64_t>(std::exp2(size_exponent(random)));
      live[place] = device.allocate(bytes, device::MemoryKind::device);
      device.locate(*live[place]);
      model.allocate(place, bytes);
    }
    const std::uint64_t real = rise_since(device, start);
    const std::uint64_t predicted = model.real_bytes();
    result.peak_bytes = std::max(result.peak_bytes, real);
    result.predicted_peak_bytes = std::max(result.predicted_peak_bytes, predicted);
    result.max_error_bytes =
        std::max(result.max_error_bytes, std::max(real, predicted) - std::min(real, predicted));
  }
  return result;
}

}  // namespace tactus::allocprobe
