#include "rtexec/step/work/partition.hpp"

#include "tests/unit/errors.hpp"

namespace tactus::rtexec {
namespace {

Partition cut(std::vector<Argument> arguments, const std::vector<double>& shares = {1, 1}) {
  const LoopDescription loop{.buffers = {{"in", Role::input, 100}, {"out", Role::output, 100}}};
  return partition_kernel(loop, {"k", {100}, std::move(arguments), {10}}, shares);
}

BufferArgument written_out() {
  return {"out", {{AccessMode::write, 1}}};
}

TEST(Partition, CutsBetweenGroupsByShareAndAddsHalos) {
  const Partition partition =
      cut({BufferArgument{"in", {{AccessMode::read, 1, 2, 3}}}, written_out()}, {1, 2});
  ASSERT_EQ(partition.slices.size(), 2);
  const Slice& first = partition.slices[0];
  const Slice& second = partition.slices[1];
  EXPECT_EQ(first.range.global[0], 30);
  EXPECT_EQ(first.reads.at(0).bytes, 33 * sizeof(float));
  EXPECT_EQ(second.range.offset[0], 30);
  EXPECT_EQ(second.reads.at(0).offset, 28 * sizeof(float));
  EXPECT_EQ(second.reads.at(0).bytes, 72 * sizeof(float));
  EXPECT_EQ(second.writes.at(0).bytes, 70 * sizeof(float));
}

TEST(Partition, ATinyShareGetsNoSlice) {
  const Partition partition = cut({written_out()}, {1, 1000});
  ASSERT_EQ(partition.slices.size(), 1);
  EXPECT_EQ(partition.slices[0].device, 1);
}

TEST(Partition, RefusesWhatIsNotSafe) {
  EXPECT_THAT([] { cut({BufferArgument{"out"}}); },
              fails_with("declare the access range of 'out'"));
  EXPECT_THAT(
      [] {
        cut({BufferArgument{"out", {{AccessMode::write, 0}}}});
      },
      fails_with("that another uses"));
  EXPECT_THAT(
      [] {
        cut({written_out(), BufferArgument{"out", {{AccessMode::read, 1, 1, 0}}}});
      },
      fails_with("that another uses"));
  EXPECT_THAT(
      [] {
        cut({BufferArgument{"in", {{AccessMode::write, 1}}}});
      },
      fails_with("may only read"));
}

TEST(Partition, TheValidatorFindsAGap) {
  Partition partition = cut({written_out()});
  partition.slices.pop_back();
  EXPECT_NE(find_fault({}, partition), "");
}

}  // namespace
}  // namespace tactus::rtexec
