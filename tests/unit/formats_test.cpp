#include <random>

#include "core/formats/json_file.hpp"
#include "core/formats/plan.hpp"
#include "core/formats/trace_reader.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/files.hpp"

namespace tactus {
namespace {

using Formats = FileTest;

TEST_F(Formats, PlanVersion1OpensAndSurvivesSaving) {
  const Path copy = file_with("");
  save_plan(copy, load_plan(sample("v1.plan")));
  const Plan plan = load_plan(copy);
  ASSERT_EQ(plan.pools.size(), 1);
  EXPECT_EQ(plan.pools[0].program, "trace_host");
  EXPECT_EQ(plan.pools[0].pool_bytes, 12288);
  EXPECT_THAT(plan.pools[0].slots, testing::ElementsAre(Slot{4096, 8192}, Slot{8192, 0}));
}

TEST_F(Formats, PlanVersion2OpensAndSurvivesSaving) {
  const Path copy = file_with("");
  save_plan(copy, load_plan(sample("v2.plan")));
  const Plan plan = load_plan(copy);
  ASSERT_EQ(plan.pools.size(), 3);
  EXPECT_EQ(plan.pools[1].memory, MemoryKind::device);
  EXPECT_EQ(plan.pools[2].memory, MemoryKind::pinned);
  EXPECT_THAT(plan.pools[1].slots, testing::ElementsAre(Slot{1000, 2048}, Slot{2048, 0}));
  EXPECT_TRUE(plan.short_lifetimes && plan.zero_copy);
  EXPECT_THAT(plan.final_histories,
              testing::ElementsAre(2513227311324882, 6717653301918266, 8358800110445962));
  ASSERT_EQ(plan.mirrored.size(), 3);
  EXPECT_EQ(plan.mirrored[2].kernel_access, trace::KernelAccess::write_only);
}

TEST_F(Formats, PlanVersion3OpensAndSurvivesSaving) {
  const Path copy = file_with("");
  save_plan(copy, load_plan(sample("v3.plan")));
  EXPECT_EQ(read_file(copy), read_file(sample("v3.plan")));
  const Plan plan = load_plan(copy);
  EXPECT_EQ(plan.headroom, 0.1);
  EXPECT_TRUE(plan.unpooled_kinds.none());
  ASSERT_EQ(plan.pools.size(), 3);
  EXPECT_EQ(plan.pools[0].slots.at(2).role, 3);
  EXPECT_EQ(plan.pools[2].objects.at(1).shape.width, 65);
  EXPECT_EQ(load_plan(sample("v2.plan")).unpooled_kinds, newly_pooled_kinds());
}

TEST_F(Formats, TraceVersion7Opens) {
  const trace::Process process = trace::load_trace(sample("v7.trace")).processes.at(0);
  EXPECT_EQ(process.commands(), 26);
  EXPECT_EQ(std::ranges::count(process.texts, "frame"), 1);
  const trace::Process cut = trace::load_trace(sample("v7-cut.trace")).processes.at(0);
  EXPECT_FALSE(cut.cut.value().iterations.empty());
  EXPECT_EQ(cut.skips.size(), 3);
}

TEST_F(Formats, TraceVersion6Opens) {
  const trace::Process process = trace::load_trace(sample("v6.trace")).processes.at(0);
  ASSERT_EQ(process.arrays.size(), 12);
  EXPECT_EQ(process.arrays[1].made.shape.width, 65);
  EXPECT_LT(process.arrays[0].destroyed, process.arrays[1].made.time);
  EXPECT_EQ(process.objects.at(12).flags, 1);
}

TEST_F(Formats, TraceVersion1Opens) {
  const trace::Trace trace = trace::load_trace(sample("v1.trace"));
  ASSERT_EQ(trace.processes.size(), 1);
  const trace::Process& process = trace.processes[0];
  std::vector<std::uint64_t> sizes;
  sizes.reserve(process.allocations.size());
  for (const trace::Allocation& allocation : process.allocations) {
    sizes.push_back(allocation.made.size_bytes);
  }
  EXPECT_THAT(sizes, testing::ElementsAre(4096, 8192, 1024, 2048, 1024));
  EXPECT_EQ(process.allocations[0].released, trace::never);
  EXPECT_EQ(process.allocations[2].made.parent, 2);
  EXPECT_EQ(process.commands(), 5);
  EXPECT_TRUE(process.contexts.at(1).is_cpu);
}

TEST_F(Formats, TraceVersion2Opens) {
  const trace::Process process = trace::load_trace(sample("v2.trace")).processes.at(0);
  ASSERT_EQ(process.allocations.size(), 7);
  EXPECT_EQ(process.contexts.at(1).api, trace::Api::cuda);
  EXPECT_EQ(process.allocations[1].made.kind, MemoryKind::pitched);
  EXPECT_EQ(process.allocations[1].made.size_bytes, 2048);
  EXPECT_GT(process.allocations[1].made.call_ns, 0);
  EXPECT_LT(process.allocations[1].first_use, process.allocations[1].last_use);
  EXPECT_EQ(process.allocations[0].released, trace::never);
  EXPECT_EQ(process.commands(), 7);
}

TEST_F(Formats, TraceVersion3Opens) {
  const trace::Process process = trace::load_trace(sample("v3.trace")).processes.at(0);
  EXPECT_TRUE(process.contexts.at(1).shares_host_memory);
  EXPECT_GE(process.contexts.at(1).max_allocation_bytes, 1 << 28);
  ASSERT_EQ(process.allocations.size(), 3);
  EXPECT_EQ(process.allocations[0].made.kernel_access, trace::KernelAccess::read_only);
  EXPECT_EQ(process.allocations[0].made.size_bytes, 65536);
}

class DamagedTrace : public FileTest, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Formats, DamagedTrace,
                         testing::Values("v1.trace", "v2.trace", "v3.trace", "v6.trace",
                                         "v7.trace"));

TEST_P(DamagedTrace, IsReadOrRefusedButNeverCrashes) {
  const std::string whole = read_file(sample(GetParam()));
  EXPECT_THAT([&] { trace::load_trace(file_with(whole.substr(0, whole.size() - 9))); },
              fails_with("cut short"));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      trace::load_trace(file_with(damaged));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Formats, ANewerVersionIsRefusedByName) {
  std::string trace = read_file(sample("v1.trace"));
  trace[offsetof(trace::FileHeader, version)] = 9;
  EXPECT_THAT([&] { trace::load_trace(file_with(trace)); }, fails_with("format version 9"));
  EXPECT_THAT([&] { load_plan(file_with(R"({"format": "tactus-plan", "version": 9})")); },
              fails_with("format version 9"));
}

TEST_F(Formats, ASlotOutsideItsPoolIsRefused) {
  const Path path = file_with(R"({"format": "tactus-plan", "version": 1, "pools": [
    {"program": "p", "context": 0, "pool_bytes": 100, "lower_bound_bytes": 1, "buffers": 1,
     "slots": [{"size_bytes": 60, "offset_bytes": 50}]}]})");
  EXPECT_THAT([&] { load_plan(path); }, fails_with("pools[0].slots[0].offset_bytes"));
}

TEST_F(Formats, JsonErrorsNameTheCause) {
  const auto open = [&](std::string_view text) {
    return JsonField::open_written(file_with(text), "loop", 1);
  };
  EXPECT_THAT([&] { open(R"({"a": 1, "a": 2})"); }, fails_with("stands twice"));
  EXPECT_THAT([&] { open("{\n\"a\": }"); }, fails_with("line 2"));
  EXPECT_THAT([&] { open(std::string(100000, '[')); }, fails_with("nests deeper"));
  EXPECT_THAT(
      [&] {
        open(R"({"perod": 1})").allow_keys({"steps", "period"});
      },
      fails_with("did you mean 'period'?"));
  EXPECT_EQ(open("\xEF\xBB\xBF{\"steps\": 1e3} // comment\r\n").at("steps").count(), 1000);
}

}  // namespace
}  // namespace tactus
