#include <random>

#include "core/base/arithmetic.hpp"
#include "core/base/files.hpp"
#include "core/base/units.hpp"
#include "core/suballoc/free_ranges.hpp"
#include "core/suballoc/segregated_fit.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

using namespace std::chrono_literals;

TEST(Units, ReadsSizesAndTimes) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("64MiB"), 64 * mib);
  EXPECT_EQ(parse_size("1.5 gb"), 1'500'000'000);
  EXPECT_EQ(parse_duration("250us"), 250us);
  EXPECT_EQ(parse_duration("1.5 ms"), 1500us);
  EXPECT_EQ(parse_duration("1,5ms"), 1500us);
  EXPECT_EQ(parse_duration("0"), 0ns);
}

TEST(Units, RefusesWhatIsAmbiguousOrImpossible) {
  for (const char* text : {"", "5", "-1ms", "1,500ms", "nan s", "1e30s", "3 weeks"}) {
    EXPECT_THAT([&] { parse_duration(text); }, fails_with("is not a time")) << text;
  }
  EXPECT_THAT([] { parse_size("12 M"); }, fails_with("is not a size"));
}

TEST(Units, Formats) {
  EXPECT_EQ(format_size(512), "512 B");
  EXPECT_EQ(format_size(2 * mib), "2 MiB");
  EXPECT_EQ(format_size(2 * mib + 1), "2.0 MiB");
  EXPECT_EQ(format_duration(2570ns), "2.57 us");
  EXPECT_EQ(format_count(2, "miss"), "2 misses");
}

TEST(AtomicFile, LeavesTheOldFileAndNoOtherUnlessCommitted) {
  const TemporaryDirectory folder;
  const Path path = folder.path() / "file";
  write_file(path, "old");
  AtomicFile(path).write("new");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFile, WritesThroughALink) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "target", "old");
  std::filesystem::create_symlink("target", folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(folder.path() / "target"), "new");
}

TEST(SegregatedFit, NeverOverlapsAndFailsOnlyWithoutASureFit) {
  constexpr std::uint64_t size = 1 << 20;
  std::mt19937 random(1);
  SegregatedFit room;
  room.add_block(0, size);
  std::map<Address, std::pair<Address, SegregatedFit::Piece>> held;
  for (int round = 0; round < 20000; ++round) {
    if (const auto old = held.lower_bound(random() % size); random() % 5 < 2 && old != held.end()) {
      room.give(held.extract(old).mapped().second);
      continue;
    }
    const std::uint64_t wanted = 1 + random() % (1 << random() % 17);
    const auto piece = room.take(wanted);
    if (piece) {
      ASSERT_TRUE(
          held.try_emplace(room.start_of(*piece), room.start_of(*piece) + wanted, *piece).second);
    }
    Address reached = 0;
    std::uint64_t largest_hole = 0;
    for (const auto& [start, range] : held) {
      ASSERT_GE(start, reached);
      largest_hole = std::max(largest_hole, start - reached);
      reached = range.first;
    }
    ASSERT_LE(reached, size);
    ASSERT_TRUE(piece || std::max(largest_hole, size - reached) < wanted + wanted / 32 + 1);
  }
  for (const auto& [start, range] : held) {
    room.give(range.second);
  }
  EXPECT_TRUE(room.take(size));
  EXPECT_FALSE(room.take(1));
}

TEST(FreeRanges, AgreesWithABitmap) {
  constexpr std::size_t size = 200;
  std::mt19937 random(1);
  FreeRanges room;
  room.give(0, size);
  std::vector<bool> taken(size);
  std::map<Address, std::uint64_t> held;
  for (int round = 0; round < 5000; ++round) {
    const auto start = static_cast<long>(random() % size);
    const auto length = static_cast<long>(1 + random() % std::min<std::size_t>(20, size - start));
    const auto first = taken.begin() + start;
    if (const auto own = held.find(start); own != held.end()) {
      room.give(start, own->second);
      std::fill_n(first, own->second, false);
      held.erase(own);
      continue;
    }
    const bool is_free = std::count(first, first + length, true) == 0;
    ASSERT_EQ(room.take_at(start, length), is_free);
    if (is_free) {
      std::fill_n(first, length, true);
      held[start] = length;
    }
  }
}

}  // namespace
}  // namespace tactus
