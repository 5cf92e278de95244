#include "rtexec/step/timing/histogram.hpp"

#include <algorithm>
#include <bit>

namespace tactus::rtexec {
namespace {

// A bin is a time's leading 8 bits, so each doubling has 128 of them.
constexpr unsigned kept_bits = 8;
constexpr std::uint64_t bins_per_doubling = 1U << (kept_bits - 1);

std::size_t bin_of(std::uint64_t time) {
  const unsigned dropped = std::max<unsigned>(std::bit_width(time), kept_bits) - kept_bits;
  return dropped * bins_per_doubling + (time >> dropped);
}

Nanoseconds limit_of(std::size_t bin) {
  const std::uint64_t dropped = std::max<std::uint64_t>(bin / bins_per_doubling, 1) - 1;
  const std::uint64_t leading = bin - dropped * bins_per_doubling;
  return Nanoseconds(((leading + 1) << dropped) - 1);
}

}  // namespace

Histogram::Histogram() : counts_(bin_of(Nanoseconds::max().count()) + 1) {}

void Histogram::add(Nanoseconds time) noexcept {
  time = std::max(time, Nanoseconds::zero());
  min_.set(std::min(min_.get(), time));
  max_.set(std::max(max_.get(), time));
  counts_[bin_of(time.count())].increase();
}

void Histogram::clear() noexcept {
  for (Published<std::uint64_t>& count : counts_) {
    count.set(0);
  }
  min_.set(Nanoseconds::max());
  max_.set(Nanoseconds::zero());
}

Distribution Histogram::distribution() const {
  Distribution result;
  std::uint64_t total = 0;
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    if (const std::uint64_t count = counts_[bin].get()) {
      result.bins.push_back({limit_of(bin), count});
      total += count;
    }
  }
  if (total == 0) {
    return {};
  }
  // Read last, so that they cover every time that has been counted.
  result.min = min_.get();
  result.max = max_.get();
  result.bins.back().limit = std::min(result.bins.back().limit, result.max);
  const auto at_thousandths = [&](std::uint64_t thousandths) {
    std::uint64_t seen = 0;
    for (const Distribution::Bin& bin : result.bins) {
      seen += bin.count;
      if (seen * 1000 >= total * thousandths) {
        return bin.limit;
      }
    }
    return result.max;
  };
  result.p50 = at_thousandths(500);
  result.p99 = at_thousandths(990);
  result.p999 = at_thousandths(999);
  return result;
}

}  // namespace tactus::rtexec
