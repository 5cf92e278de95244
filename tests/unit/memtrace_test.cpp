#include <gmock/gmock.h>

#include "core/base/arithmetic.hpp"
#include "core/formats/profile_file.hpp"
#include "core/formats/trace_file.hpp"
#include "memtrace/analyze/lines.hpp"
#include "memtrace/analyze/usage.hpp"
#include "memtrace/record/recorder.hpp"
#include "tests/unit/files.hpp"

namespace tactus::memtrace {
namespace {

Handle handle(std::uintptr_t number) {
  return reinterpret_cast<Handle>(number);
}

/// Records events by hand, and reads them back through the file.
class Recorded : public testing::Test {
 protected:
  Recorded() {
    std::filesystem::create_directory(trace::parts_folder(path_));
    recorder_ = new Recorder({trace::parts_folder(path_)});
    recorder_->context_made(context_, {.device_name = "test", .devices = 1});
  }

  Recorder& recorder() {
    return *recorder_;
  }

  Ticket make(std::uintptr_t memory, std::uint64_t bytes) {
    return recorder_->allocated(
        {.memory = handle(memory), .context = context_, .size_bytes = bytes});
  }

  void use(std::uintptr_t memory) {
    recorder_->enqueued({.name = "kernel", .uses = {{handle(memory)}}});
  }

  Usage usage(bool lazy = true) const {
    Profile profile = load_profiles(sample("v1.profile")).front();
    profile.rules.lazy = lazy;
    profile.rules.row_multiple_bytes = 64;
    profile.rules.row_count_multiple = 128;
    profile.establish(&model::Rules::context_bytes, 500 * mib, "");
    const Profile for_images = profile;
    return measure_usage(trace::load_trace(path_),
                         [&](const trace::Context&, std::string_view kind) {
                           return kind == "image" ? &for_images : &profile;
                         });
  }

 private:
  TemporaryDirectory folder_;
  Path path_ = folder_.path() / "trace";
  Handle context_ = handle(99);
  Recorder* recorder_;  // Never destroyed, as in the injected library.
};

TEST_F(Recorded, MemoryReleasedInFlightCountsAsRealButNotAsRequested) {
  const Ticket first = make(1, 3 * mib);
  use(1);
  recorder().released(handle(1));
  make(1, 3 * mib);
  use(1);
  recorder().destroyed(first);
  EXPECT_EQ(usage().peak_requested_bytes, 3 * mib);
  EXPECT_EQ(usage().peak_real_bytes, 8 * mib);
  EXPECT_EQ(usage().leaked_bytes, 3 * mib);
}

TEST_F(Recorded, TheWasteIsSplitByCause) {
  make(1, 1000);
  make(2, 3 * mib);
  const Usage result = usage(false);
  EXPECT_EQ(result.at_real_peak.held.requested_bytes, 3 * mib + 1000);
  EXPECT_EQ(result.at_real_peak.held.rounding_bytes, mib + 24);
  EXPECT_EQ(result.at_real_peak.held.slack_bytes, 2 * mib - 1024);
  EXPECT_EQ(result.at_real_peak.fixed_bytes, 500 * mib);
  EXPECT_EQ(result.whole.value().total_bytes(), 506 * mib);
  EXPECT_EQ(result.over_time.back().total_bytes(), 0);
}

TEST_F(Recorded, AKindWithItsOwnProfileHasItsOwnPoolsButNoSecondContext) {
  make(1, 1000);
  recorder().allocated(
      {.memory = handle(2), .context = handle(99), .size_bytes = 1000, .kind = MemoryKind::image});
  EXPECT_EQ(usage(false).peak_real_bytes, 4 * mib);
  EXPECT_EQ(usage(false).whole.value().total_bytes(), 504 * mib);
}

TEST_F(Recorded, AnImagesPaddingIsRounding) {
  recorder().allocated({.memory = handle(1),
                        .context = handle(99),
                        .size_bytes = 129 * (16 * kib),
                        .kind = MemoryKind::image,
                        .rows = 129});
  const model::Holding held = usage(false).at_real_peak.held;
  EXPECT_EQ(held.requested_bytes, 129 * (16 * kib));
  EXPECT_EQ(held.real_bytes(), 256 * (16 * kib));
}

TEST_F(Recorded, PinnedMemorySharesNoPoolWithTheDevices) {
  make(1, 1000);
  recorder().allocated(
      {.memory = handle(2), .context = handle(99), .size_bytes = 1000, .kind = MemoryKind::pinned});
  EXPECT_EQ(usage(false).whole.value().host.bytes(), 2 * mib);
  EXPECT_EQ(usage(false).whole.value().device.bytes(), 502 * mib);
}

TEST_F(Recorded, AContextCostsEvenWhileItHasNoBuffer) {
  const Ticket first = make(1, 1000);
  recorder().released(handle(1));
  recorder().destroyed(first);
  recorder().context_made(handle(98), {});
  recorder().allocated({.memory = handle(2), .context = handle(98), .size_bytes = 1000});
  EXPECT_EQ(usage(false).whole.value().total_bytes(), 1002 * mib);
}

TEST(Timeline, ThinningKeepsThePeaks) {
  Timeline timeline(10000, 30);
  for (std::uint64_t time = 0; time < 10000; ++time) {
    timeline.add({time, time == 1234 ? 7U : 0U, {.slack_bytes = time == 1235 ? 9U : 0U}});
  }
  const std::vector<Levels> kept = std::move(timeline).finish();
  EXPECT_LE(kept.size(), 30);
  EXPECT_TRUE(std::ranges::is_sorted(kept, {}, &Levels::time));
  EXPECT_EQ(std::ranges::count(kept, 7, &Levels::requested_bytes), 1);
  EXPECT_EQ(std::ranges::count(kept, 9, &Levels::total_bytes), 1);
}

TEST_F(Recorded, ALazyDriverChargesNothingForAnUnusedBuffer) {
  make(1, 100);
  EXPECT_EQ(usage(true).peak_real_bytes, 0);
  EXPECT_EQ(usage(false).peak_real_bytes, 2 * mib);
}

TEST_F(Recorded, ALeakedSubBufferLeaksItsParent) {
  make(1, 1000);
  recorder().allocated({.memory = handle(2),
                        .parent = {handle(1)},
                        .size_bytes = 10,
                        .kind = MemoryKind::sub_buffer,
                        .storage = trace::Storage::parent});
  recorder().released(handle(1));
  EXPECT_EQ(usage().leaked_bytes, 1000);
  EXPECT_EQ(usage().driver_allocations, 1);
  recorder().released(handle(2));
  EXPECT_EQ(usage().leaked_bytes, 0);
}

TEST_F(Recorded, OnlyTheLastReleaseCounts) {
  make(1, 1000);
  recorder().retained(handle(1));
  recorder().released(handle(1));
  EXPECT_EQ(usage().leaked_allocations, 1);
}

__attribute__((noinline)) std::uintptr_t return_address() {
  return reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
}

template <typename Reader>
void expect_to_find_this_line(Reader reader) {
  const auto [call, line] = std::pair(return_address() - 1, __LINE__);
  const LoadedModule module = find_module(call).value_or(LoadedModule{});
  const std::vector<InlineChain> chains = reader(module.path, std::array{call - module.bias});
  ASSERT_EQ(chains.size(), 1);
  ASSERT_FALSE(chains[0].empty());
  EXPECT_THAT(chains[0][0].file, testing::EndsWith("memtrace_test.cpp"));
  EXPECT_EQ(chains[0][0].line, line);
  EXPECT_THAT(chains[0][0].function, testing::HasSubstr("expect_to_find_this_line"));
}

TEST(Lines, ComeFromAddr2line) {
  expect_to_find_this_line(lines_by_addr2line);
}

TEST(Lines, ComeFromLibdw) {
#ifdef TACTUS_HAS_LIBDW
  expect_to_find_this_line(lines_by_libdw);
#else
  GTEST_SKIP() << "built without libdw";
#endif
}

}  // namespace
}  // namespace tactus::memtrace
