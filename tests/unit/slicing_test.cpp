#include <gmock/gmock.h>

#include <random>

#include "rtexec/kernels/slicing/slice_form.hpp"

namespace tactus::slicing {
namespace {

using testing::ElementsAre;

TEST(GroupSize, IsKeptOrChosenWithinItsLimits) {
  EXPECT_THAT(with_group_size({1, {640, 1, 1}, {5, 0, 0}}, {}).local, ElementsAre(5, 1, 1));
  EXPECT_THAT(with_group_size({1, {300, 1, 1}}, {}).local, ElementsAre(60, 1, 1));
  EXPECT_THAT(with_group_size({1, {48, 1, 1}}, {.fewest_groups = 3}).local, ElementsAre(16, 1, 1));
  EXPECT_THAT(with_group_size({1, {1, 1, 1}}, {.fewest_groups = 3}).local, ElementsAre(1, 1, 1));
  EXPECT_THAT(with_group_size({2, {8, 12, 1}}, {.fewest_groups = 3}).local, ElementsAre(8, 1, 1));
  EXPECT_THAT(with_group_size({2, {8, 12, 1}}, {.fills_other_axes = true}).local,
              ElementsAre(8, 6, 1));
}

/// Counts a visit to each item of `part`, by its place in `whole`.
void visit_items(const device::Range& whole, const device::Range& part, std::vector<int>& visits) {
  for (std::size_t item = 0; item < part.items(); ++item) {
    std::size_t rest = item;
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t id = part.offset[axis] + rest % part.global[axis];
      place = place * whole.global[axis] + id - whole.offset[axis];
      rest /= part.global[axis];
    }
    ++visits.at(place);
  }
}

TEST(CutRange, CoversRandomRangesOnceInWholeGroups) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    device::Range whole{1 + static_cast<unsigned>(random() % 3), {1, 1, 1}, {1, 1, 1}};
    std::size_t most_groups = 1;
    for (unsigned axis = 0; axis < whole.dimensions; ++axis) {
      const std::size_t groups = 1 + random() % 7;
      most_groups = std::max(most_groups, groups);
      whole.local[axis] = 1 + random() % 3;
      whole.global[axis] = groups * whole.local[axis];
      whole.offset[axis] = random() % 5;
    }
    const std::size_t wanted = 1 + random() % 9;
    const std::vector<device::Range> parts = cut_range(whole, wanted);
    EXPECT_EQ(parts.size(), std::min(wanted, most_groups));
    std::vector<int> visits(whole.items());
    for (const device::Range& part : parts) {
      visit_items(whole, part, visits);
      for (unsigned axis = 0; axis < 3; ++axis) {
        EXPECT_EQ(part.global[axis] % whole.local[axis], 0);
      }
    }
    EXPECT_THAT(visits, testing::Each(1));
  }
}

TEST(SliceForm, ServesOtherSizesUnlessNoAxisIsSpare) {
  const auto form_for = [](unsigned dimensions, std::size_t items) {
    return SliceForm({dimensions, {items, 1, 1}, {8, 1, 1}}, 0, true);
  };
  EXPECT_EQ(form_for(1, 64).id_functions(), form_for(1, 128).id_functions());
  EXPECT_NE(form_for(3, 64).id_functions(), form_for(3, 128).id_functions());
  const device::Range part = form_for(1, 64).launch_range({1, {64, 1, 1}, {8, 1, 1}}, {0, 2, 5});
  EXPECT_THAT(part.global, ElementsAre(24, 1, 1));
  EXPECT_THAT(part.offset, ElementsAre(16, 0, 8));
}

}  // namespace
}  // namespace tactus::slicing
