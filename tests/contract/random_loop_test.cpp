// Every technique gives the bytes of `copy` on random loops, or refuses for a documented reason.
// TACTUS_TEST_SEED is the first seed, and TACTUS_TEST_COUNT the number of loops.

#include "tests/contract/random_loop.hpp"

#include <gmock/gmock.h>

#include <random>

#include "rtexec/step/memory/elements.hpp"
#include "tests/contract/test_device.hpp"

namespace tactus {
namespace {

std::uint32_t number_from(const char* variable, std::uint32_t otherwise) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::stoul(text) : otherwise;
}

void fill_input(std::span<std::byte> bytes, ElementType type, std::mt19937& random) {
  if (type < ElementType::float32) {
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    return;
  }
  for (std::size_t offset = 0; offset < bytes.size(); offset += rtexec::size_of(type)) {
    rtexec::encode(random() % 100'000, type, &bytes[offset], "an input");
  }
}

/// Adds each state to `seen`, and then changes or resets all of it.
void use_state(PreparedLoop& prepared, const LoopDescription& loop, bool resets,
               std::mt19937& random, std::vector<rtexec::Bytes>& seen) {
  for (const BufferDescription& buffer : loop.buffers) {
    if (buffer.role == Role::state) {
      rtexec::Bytes bytes(rtexec::data_bytes(buffer));
      prepared.read_state_bytes(buffer.name, buffer.type, bytes);
      seen.push_back(bytes);
      fill_input(bytes, buffer.type, random);
      prepared.write_state_bytes(buffer.name, buffer.type, bytes);
    }
  }
  if (resets) {
    prepared.reset_state();
  }
}

/// Each output of each step, over two runs with new inputs in every step, and the state within
/// each.
std::vector<rtexec::Bytes> outputs_of(PreparedLoop prepared, const LoopDescription& loop) {
  std::mt19937 random(1);
  std::vector<rtexec::Bytes> outputs;
  for (int run = 0; run < 2; ++run) {
    RunningLoop running = prepared.start();
    for (int step = 0; step < 4; ++step) {
      if (step == 2) {
        use_state(prepared, loop, run == 1, random, outputs);
      }
      for (const BufferDescription& buffer : loop.buffers) {
        if (buffer.role == Role::input) {
          fill_input(prepared.bytes(buffer.name, buffer.role, buffer.type), buffer.type, random);
        }
      }
      const StepResult result = running.step();
      EXPECT_EQ(result.outputs, Outputs::fresh) << (result.ok() ? "" : result.reason);
      for (const BufferDescription& buffer : loop.buffers) {
        if (buffer.role == Role::output) {
          const auto bytes = prepared.bytes(buffer.name, buffer.role, buffer.type);
          outputs.emplace_back(bytes.begin(), bytes.end());
        }
      }
    }
  }
  return outputs;
}

/// Any other error is a fault, such as a rewritten source that does not compile.
auto is_fair_refusal(Technique technique) {
  return testing::ContainsRegex(
      technique == Technique::resident ? "and both use barriers or local memory"
      : technique == Technique::split  ? "declare the access range|that another uses"
                                       : "no technique but those two may refuse");
}

class RandomLoop : public OnDevice {};

TEST_P(RandomLoop, GivesTheBytesOfCopy) {
  const device::DeviceInfo info = device::open_device(device_id())->info();
  const bool has_doubles =
      info.api == device::Api::cuda || info.extensions.find("cl_khr_fp64") != std::string::npos;
  const std::uint32_t first = number_from("TACTUS_TEST_SEED", 1);
  const std::uint32_t loops = number_from("TACTUS_TEST_COUNT", 4);
  std::uint32_t compared = 0;
  for (std::uint32_t seed = first; seed < first + loops; ++seed) {
    LoopDescription loop = random_loop(seed, has_doubles, most_group_items(device_id()));
    SCOPED_TRACE("TACTUS_TEST_SEED=" + std::to_string(seed) + loop.source);
    loop.devices = {device_id()};
    loop.technique = Technique::copy;
    const std::vector<rtexec::Bytes> expected = outputs_of(prepare(loop), loop);
    std::optional<PreparedLoop> prepared;
    try {
      prepared = prepare_here(loop);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), is_fair_refusal(technique()));
      continue;
    }
    if (!prepared) {
      GTEST_SKIP() << "the driver has no command buffers";
    }
    EXPECT_TRUE(outputs_of(*std::move(prepared), loop) == expected);
    ++compared;
  }
  RecordProperty("compared", static_cast<int>(compared));
  // A single seed is run to look into it, and may well be refused.
  EXPECT_TRUE(compared > 0 || loops == 1) << "every loop was refused";
}

INSTANTIATE_TEST_SUITE_P(Loop, RandomLoop,
                         on_both_apis(Technique::automatic, Technique::pinned, Technique::zero_copy,
                                      Technique::graph, Technique::resident, Technique::split,
                                      Technique::scheduled, Technique::ahead),
                         name_of_case);

}  // namespace
}  // namespace tactus
