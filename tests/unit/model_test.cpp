#include <gmock/gmock.h>

#include "core/base/arithmetic.hpp"
#include "core/formats/profile_file.hpp"
#include "core/model/allocator_model.hpp"
#include "tests/unit/files.hpp"

namespace tactus::model {
namespace {

TEST(AllocatorModel, ChargesAsNvidiaWasMeasuredTo) {
  const auto charge_for = [](std::uint64_t count, std::uint64_t bytes) {
    AllocatorModel model(load_profiles(sample("v1.profile")).front().rules);
    for (std::uint64_t id = 0; id < count; ++id) {
      model.allocate(id, bytes);
    }
    return model.real_bytes();
  };
  EXPECT_EQ(charge_for(4096, 1), 2 * mib);
  EXPECT_EQ(charge_for(4096, 513), 4 * mib);
  EXPECT_EQ(charge_for(10, 700000), 10 * mib);
  EXPECT_EQ(charge_for(3, mib + 1), 6 * mib);
  EXPECT_EQ(charge_for(3, 2 * mib + 1), 12 * mib);
}

TEST(AllocatorModel, AChunkIsHeldWhileAnyBlockTouchesIt) {
  AllocatorModel model({.layout = Layout::chunked_heap, .pool_bytes = 100});
  model.allocate(1, 50);
  model.allocate(2, 300);
  model.allocate(3, 10);
  EXPECT_EQ(model.real_bytes(), 400);
  model.release(2);
  EXPECT_EQ(model.real_bytes(), 200);
  EXPECT_EQ(model.holding().slack_bytes, 140);
  EXPECT_EQ(model.allocate(4, 60), (Place{0, 50}));
  EXPECT_EQ(model.real_bytes(), 300);
}

Rules c_library_heap() {
  return {.layout = Layout::heap,
          .granularity_bytes = 16,
          .pool_bytes = 132 * kib,
          .largest_pooled_bytes = 128 * kib,
          .large_multiple_bytes = 4 * kib,
          .large_overhead_bytes = 16,
          .pool_returned = PoolReturned::from_the_top,
          .threshold_ceiling_bytes = 32 * mib,
          .trim_factor = 2};
}

TEST(AllocatorModel, AHeapServesTheSizeOfAMappingOnceThatIsFreed) {
  AllocatorModel model(c_library_heap());
  EXPECT_EQ(model.allocate(1, mib), std::nullopt);
  EXPECT_EQ(model.real_bytes(), mib + 4 * kib);
  model.release(1);
  EXPECT_NE(model.allocate(2, mib), std::nullopt);
  model.release(2);
  EXPECT_EQ(model.real_bytes(), mib + 128 * kib);

  model.allocate(3, 40 * mib);
  model.release(3);
  EXPECT_EQ(model.allocate(4, 40 * mib), std::nullopt);
}

TEST(AllocatorModel, AHeapShrinksOnlyFromItsTop) {
  AllocatorModel model(c_library_heap());
  for (std::uint64_t id = 0; id < 10; ++id) {
    model.allocate(id, 100 * kib);
  }
  const std::uint64_t full = model.real_bytes();
  for (std::uint64_t id = 0; id < 9; ++id) {
    model.release(id);
  }
  EXPECT_EQ(model.real_bytes(), full);
  model.release(9);
  EXPECT_EQ(model.real_bytes(), 128 * kib);
}

}  // namespace
}  // namespace tactus::model
