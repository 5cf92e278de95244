#include <gtest/gtest.h>

#include <deque>
#include <new>
#include <stdexcept>

#include "core/interpose/cuda/commands.hpp"
#include "core/interpose/cuda/dispatch.hpp"
#include "core/interpose/cuda/functions.hpp"
#include "core/interpose/guest.hpp"

namespace tactus {
namespace {

template <typename Exception>
[[noreturn]] void fail_twice_and_exit(const Exception& exception) {
  const auto work = [&] { throw exception; };
  const bool has_succeeded = attempt(work) || attempt(work);
  std::_Exit(has_succeeded ? 1 : 0);
}

// A process warns only once, so each case needs a new one.
TEST(Attempt, WarnsOnceOfTheRealCause) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fail_twice_and_exit(std::out_of_range("no such block")), testing::ExitedWithCode(0),
              "^tactus: warning: its own bookkeeping failed \\(no such block\\)[^\n]*\n$");
  EXPECT_EXIT(fail_twice_and_exit(std::bad_alloc()), testing::ExitedWithCode(0),
              "^tactus: warning: out of memory[^\n]*\n$");
}

/// Keeps what the last call that passed it asked for.
class WatchingStage final : public cuda::Stage {
 public:
  using Stage::Stage;

  cuda::Result serve(const cuda::Call& call) override {
    request = call.request;
    stream = call.stream();
    is_asynchronous = call.is_asynchronous();
    return call.forward();
  }

  void note_unknown_version(const cuda::Function& /*function*/) override {}
  void note_unknown_function(const char* /*name*/) override {}

  cuda::Request request = cuda::Observe{};
  Handle stream = nullptr;
  bool is_asynchronous = false;
};

template <typename... Parameters>
cuda::Result refuse_call(Parameters... /*arguments*/) {
  return cuda::error_invalid_value;
}

template <typename Hooked>
cuda::Result send_down(cuda::Stage& first, auto... arguments) {
  typename Hooked::Signature* const driver = refuse_call;
  return cuda::dispatch<Hooked>(&first, driver, arguments...);
}

TEST(CudaChain, EveryStageOfALongChainGetsTheRequest) {
  std::deque<WatchingStage> stages;
  cuda::Stage* first = nullptr;
  while (stages.size() < 20) {
    first = &stages.emplace_back(first);
  }
  EXPECT_EQ(send_down<cuda::functions::cuMemsetD16_v2>(*first, 4096, 7, 10),
            cuda::error_invalid_value);
  for (const WatchingStage& stage : stages) {
    EXPECT_EQ(std::get<cuda::Fill>(stage.request).to.number(), 4096);
    EXPECT_EQ(std::get<cuda::Fill>(stage.request).bytes, 20);
    EXPECT_FALSE(stage.is_asynchronous);
  }
}

TEST(CudaChain, FindsTheStreamWhereverAFunctionHasIt) {
  WatchingStage stage(nullptr);
  const auto stream = reinterpret_cast<cuda::Stream>(&stage);
  send_down<cuda::functions::cuMemPrefetchAsync_v2>(stage, 4096, 1, cuda::Location{}, 0, stream);
  EXPECT_EQ(stage.stream, stream);
  EXPECT_TRUE(stage.is_asynchronous);
  send_down<cuda::functions::cuStreamQuery>(stage, nullptr);
  EXPECT_EQ(stage.stream, nullptr);
  send_down<cuda::functions::cuStreamQuery_ptsz>(stage, nullptr);
  EXPECT_EQ(stage.stream, cuda::own_stream_name());
  const cuda::LaunchSettings settings{.stream = stream};
  send_down<cuda::functions::cuLaunchKernelEx>(stage, &settings, nullptr, nullptr, nullptr);
  EXPECT_EQ(stage.stream, stream);
}

TEST(CudaCommands, AShapedCopyHasTheDirectionOfItsEnds) {
  const int on_host = 0;
  const int on_device = 0;
  const cuda::Copy3dShape shape{.from = {.type = cuda::CopyEnd::Type::device, .device = &on_device},
                                .to = {.type = cuda::CopyEnd::Type::host, .host = &on_host}};
  // Never destroyed, as its mutex requires.
  static auto* const facts = new cuda::DriverFacts([](const char*) -> void* { return nullptr; });
  Command command;
  describe(cuda::Copy3d{&shape}, *facts, command);
  EXPECT_EQ(command.kind, CommandKind::download);
  EXPECT_EQ(command.uses.at(0).memory, &on_device);
  EXPECT_EQ(command.uses.at(1).memory, &on_host);
}

}  // namespace
}  // namespace tactus
