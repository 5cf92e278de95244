// What every back end must do.

#include <malloc.h>

#include "core/device/sim/device.hpp"

#include <cstring>

#include "core/base/arithmetic.hpp"
#include "core/device/catalog.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::device {
namespace {

constexpr const char* source = R"(
__kernel void add(__global int* values, int term) {
  values[get_global_id(0)] += term;
})";

Status add_on_host(std::span<const std::span<std::byte>> arguments, const Range& range) {
  auto* const values = reinterpret_cast<int*>(arguments[0].data());
  for (std::size_t item = 0; item < range.global[0]; ++item) {
    values[range.offset[0] + item] += *reinterpret_cast<const int*>(arguments[1].data());
  }
  return {};
}

std::unique_ptr<Device> open_back_end(const std::string& name) {
  if (name == "opencl") {
    return open_device(test_device());
  }
  if (name == "cuda") {
    return open_device("cuda:0");
  }
  const std::vector<Parameter> parameters{{"values", "int", Space::global}, {"term", "int"}};
  return sim::make_device({.kernels = {{"add", {parameters, add_on_host}}}});
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !tests_cuda()) {
      GTEST_SKIP() << "CUDA is absent, or TACTUS_TEST_SKIP_CUDA is set; see scripts/gpu-check";
    }
    device = open_back_end(GetParam());
    buffer = device->allocate(4 * sizeof(int), MemoryKind::device);
    queue = device->make_queue();
  }

  std::unique_ptr<Kernel> adder(int term) {
    auto kernel = device->compile(source, "")->kernel("add");
    kernel->set_buffer(0, *buffer);
    check(kernel->set_value(1, std::as_bytes(std::span(&term, 1))));
    return kernel;
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Buffer> buffer;
  std::array<int, 4> values{1, 2, 3, 4};
  std::unique_ptr<Queue> queue;
};

TEST_P(Contract, CommandsRunInOrderAndHonourOffsets) {
  const auto kernel = adder(10);
  check(queue->write(*buffer, 0, std::as_bytes(std::span(values))));
  check(queue->launch(*kernel, {.global = {2, 1, 1}, .offset = {2, 0, 0}}));
  std::array<int, 3> result{};
  check(queue->read(*buffer, sizeof(int), std::as_writable_bytes(std::span(result)), Wait::yes));
  EXPECT_THAT(result, testing::ElementsAre(2, 13, 14));
}

TEST_P(Contract, EachLaunchKeepsItsOwnOffsetAndArguments) {
  const auto kernel = adder(10);
  const int larger_term = 100;
  check(queue->write(*buffer, 0, std::as_bytes(std::span(values))));
  check(queue->launch(*kernel, {.offset = {3, 0, 0}}));
  check(kernel->set_value(1, std::as_bytes(std::span(&larger_term, 1))));
  check(queue->launch(*kernel, {.global = {2, 1, 1}}));
  check(queue->finish());
  const auto other_queue = device->make_queue();
  check(other_queue->launch(*kernel, {.offset = {1, 0, 0}}));
  check(other_queue->read(*buffer, 0, std::as_writable_bytes(std::span(values)), Wait::yes));
  EXPECT_THAT(values, testing::ElementsAre(101, 202, 3, 14));
}

TEST_P(Contract, ARangeOfAnyLengthIsCoveredExactly) {
  // A prime, which no work-group size but 1 divides, and a neighbour that must stay as it is.
  constexpr std::size_t items = 1009;
  std::vector<int> many(items + 1, 5);
  buffer = device->allocate(many.size() * sizeof(int), MemoryKind::device);
  const auto kernel = adder(2);
  check(queue->write(*buffer, 0, std::as_bytes(std::span(many))));
  check(queue->launch(*kernel, {.global = {items, 1, 1}}));
  check(queue->launch(*kernel, {.global = {items - 1, 1, 1}}));
  check(queue->read(*buffer, 0, std::as_writable_bytes(std::span(many)), Wait::yes));
  EXPECT_EQ(std::ranges::count(many, 9), items - 1);
  EXPECT_THAT(std::span(many).last(2), testing::ElementsAre(7, 5));
}

TEST_P(Contract, FinishWaitsForWhatHasBeenFlushed) {
  const auto kernel = adder(10);
  check(queue->write(*buffer, 0, std::as_bytes(std::span(values))));
  check(queue->launch(*kernel, {}));
  std::array<int, 4> result{};
  check(queue->read(*buffer, 0, std::as_writable_bytes(std::span(result)), Wait::no));
  check(queue->flush());
  check(queue->finish());
  EXPECT_THAT(result, testing::ElementsAre(11, 2, 3, 4));
}

TEST_P(Contract, KernelsDescribeTheirParameters) {
  const auto kernel = device->compile(source, "")->kernel("add");
  ASSERT_EQ(kernel->parameters().size(), 2);
  EXPECT_EQ(kernel->parameters()[0].type_name, "int");
  EXPECT_EQ(kernel->parameters()[0].space, Space::global);
  EXPECT_EQ(kernel->parameters()[1].name, "term");
  EXPECT_EQ(kernel->parameters()[1].space, Space::value);
}

TEST_P(Contract, AddressesAreStableAndDistinct) {
  const auto other = device->allocate(1, MemoryKind::device);
  const std::uint64_t address = device->locate(*buffer).value();
  EXPECT_NE(device->locate(*other), address);
  EXPECT_EQ(device->locate(*buffer), address);
}

TEST_P(Contract, EveryKindOfMemoryShowsInItsCounter) {
  constexpr std::uint64_t bytes = 40 * mib;
  const std::vector<MemoryOffer> offers = device->memory_offers();
  EXPECT_EQ(offers.at(0).kind, MemoryKind::device);
  for (const MemoryOffer& offer : offers) {
    device->prepare_to_locate(offer.kind);
    const std::uint64_t before = offer.counter.read().value();
    const std::uint64_t rows = offer.largest.rows > 1 ? 2048 : 1;
    // On a CPU, holes that the compiler has left in the heap serve buffers at no new charge.
    const std::uint64_t holes = device->info().type == DeviceType::cpu ? ::mallinfo2().fordblks : 0;
    std::vector<std::unique_ptr<Buffer>> large;
    while (large.size() * bytes < holes + bytes) {
      large.push_back(device->allocate_shape({bytes / rows, rows}, offer.kind));
      EXPECT_TRUE(device->locate(*large.back()) || offer.kind == MemoryKind::image) << offer.name;
    }
    EXPECT_GE(offer.counter.read().value(), before + bytes) << offer.name;
    EXPECT_GT(offer.free_bytes, 0) << offer.name;
    EXPECT_TRUE(device->locate(*buffer).has_value()) << "after " << offer.name;
  }
}

TEST_P(Contract, SharedMemoryIsSeenByTheHost) {
  if (GetParam() == "sim") {
    GTEST_SKIP() << "the simulator has no shared memory";
  }
  buffer = device->allocate(sizeof values, MemoryKind::shared);
  std::memcpy(buffer->host(), values.data(), sizeof values);
  const auto kernel = adder(10);
  check(queue->launch(*kernel, {.global = {4, 1, 1}}));
  check(queue->finish());
  std::memcpy(values.data(), buffer->host(), sizeof values);
  EXPECT_THAT(values, testing::ElementsAre(11, 12, 13, 14));
}

TEST_P(Contract, TheCompilerTakesOptionsAndNamesItsErrors) {
  if (GetParam() == "sim") {
    GTEST_SKIP() << "the simulator has no compiler";
  }
  const std::string needs_term = "__kernel void set(__global int* values) { *values = TERM; }";
  EXPECT_THAT([&] { device->compile(needs_term, ""); }, fails_with("TERM"));
  const auto kernel = device->compile(needs_term, "-DTERM=7")->kernel("set");
  kernel->set_buffer(0, *buffer);
  check(queue->launch(*kernel, {}));
  check(queue->read(*buffer, 0, std::as_writable_bytes(std::span(values)), Wait::yes));
  EXPECT_EQ(values[0], 7);
}

TEST_P(Contract, BadRequestsAreRefused) {
  EXPECT_FALSE(queue->write(*buffer, 4, std::as_bytes(std::span(values))).ok());
  EXPECT_THAT([&] { device->allocate(0, MemoryKind::device); }, fails_with("0 bytes"));
  EXPECT_THAT([&] { device->compile(source, "")->kernel("sub"); }, fails_with("no kernel 'sub'"));
}

INSTANTIATE_TEST_SUITE_P(Device, Contract, testing::Values("opencl", "cuda", "sim"),
                         [](const auto& run) { return run.param; });

}  // namespace
}  // namespace tactus::device
