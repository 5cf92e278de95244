#include "rtexec/timing/histogram.hpp"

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
  ++counts_[bin_of(time.count())];
  ++total_;
  min_ = std::min(min_, time);
  max_ = std::max(max_, time);
}

void Histogram::clear() noexcept {
  std::ranges::fill(counts_, 0);
  total_ = 0;
  min_ = Nanoseconds::max();
  max_ = Nanoseconds::zero();
}

Distribution Histogram::distribution() const {
  if (total_ == 0) {
    return {};
  }
  Distribution result{.min = min_, .max = max_};
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] > 0) {
      result.bins.push_back({std::min(limit_of(bin), max_), counts_[bin]});
    }
  }
  const auto at_thousandths = [&](std::uint64_t thousandths) {
    std::uint64_t seen = 0;
    for (const Distribution::Bin& bin : result.bins) {
      seen += bin.count;
      if (seen * 1000 >= total_ * thousandths) {
        return bin.limit;
      }
    }
    return max_;
  };
  result.p50 = at_thousandths(500);
  result.p99 = at_thousandths(990);
  result.p999 = at_thousandths(999);
  return result;
}

}  // namespace tactus::rtexec
