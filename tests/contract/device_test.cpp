// What every back end must do.

#include "core/device/sim/device.hpp"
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
  const std::vector<Parameter> parameters{{"values", "int", Space::global}, {"term", "int"}};
  return sim::make_device({.kernels = {{"add", {parameters, add_on_host}}}});
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Device> device = open_back_end(GetParam());
  std::unique_ptr<Buffer> buffer = device->allocate(4 * sizeof(int), MemoryKind::device);
  std::array<int, 4> values{1, 2, 3, 4};
  std::unique_ptr<Queue> queue = device->make_queue();
};

TEST_P(Contract, CommandsRunInOrderAndHonourOffsets) {
  const auto kernel = device->compile(source, "")->kernel("add");
  const int term = 10;
  kernel->set_buffer(0, *buffer);
  check(kernel->set_value(1, std::as_bytes(std::span(&term, 1))));
  check(queue->write(*buffer, 0, std::as_bytes(std::span(values))));
  check(queue->launch(*kernel, {.global = {2, 1, 1}, .offset = {2, 0, 0}}));
  std::array<int, 3> result{};
  check(queue->read(*buffer, sizeof(int), std::as_writable_bytes(std::span(result)), Wait::yes));
  EXPECT_THAT(result, testing::ElementsAre(2, 13, 14));
}

TEST_P(Contract, KernelsDescribeTheirParameters) {
  const auto kernel = device->compile(source, "")->kernel("add");
  ASSERT_EQ(kernel->parameters().size(), 2);
  EXPECT_EQ(kernel->parameters()[0].type_name, "int");
  EXPECT_EQ(kernel->parameters()[0].space, Space::global);
  EXPECT_EQ(kernel->parameters()[1].name, "term");
  EXPECT_EQ(kernel->parameters()[1].space, Space::value);
  EXPECT_FALSE(kernel->declares_local_memory());
}

TEST_P(Contract, AddressesAreStableAndDistinct) {
  const auto other = device->allocate(1, MemoryKind::device);
  const std::uint64_t address = device->locate(*buffer);
  EXPECT_NE(device->locate(*other), address);
  EXPECT_EQ(device->locate(*buffer), address);
  EXPECT_TRUE(device->used_bytes().has_value());
}

TEST_P(Contract, BadRequestsAreRefused) {
  EXPECT_FALSE(queue->write(*buffer, 4, std::as_bytes(std::span(values))).ok());
  EXPECT_THAT([&] { device->allocate(0, MemoryKind::device); }, fails_with("0 bytes"));
  EXPECT_THAT([&] { device->compile(source, "")->kernel("sub"); }, fails_with("no kernel 'sub'"));
}

INSTANTIATE_TEST_SUITE_P(Device, Contract, testing::Values("opencl", "sim"),
                         [](const auto& run) { return run.param; });

}  // namespace
}  // namespace tactus::device
