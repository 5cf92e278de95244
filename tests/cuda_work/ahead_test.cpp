// A step that is launched ahead runs once or not at all, and holds up no other thread for good.

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "tests/cuda_work/on_card.hpp"

namespace cuda_work {
namespace {

using std::chrono::steady_clock;

class Ahead : public OnCard {
 protected:
  Ahead() {
    loop.period = 500us;
    loop.technique = Technique::ahead;
  }
};

TEST_F(Ahead, AGateThatTimesOutDoesNoWorkAndLosesNoStep) {
  PreparedLoop prepared = prepare(loop);
  {
    RunningLoop running = prepared.start();
    // Round the time-out of 10 ms, so that some steps meet a gate just as it gives up.
    for (int step = 1; step <= 200; ++step) {
      const auto arrival = steady_clock::now() + 9950us + std::chrono::nanoseconds(500 * step);
      while (steady_clock::now() < arrival) {
      }
      ASSERT_TRUE(running.step_at(arrival).ok());
      ASSERT_EQ(prepared.output<int>("out")[0], 2 * step);
    }
    std::this_thread::sleep_for(200ms);
    ASSERT_TRUE(running.step_at(steady_clock::now()).ok());
    EXPECT_GT(running.statistics().restarts, 0);
  }
  EXPECT_EQ(read_total(), 402);
}

TEST_F(Ahead, OtherThreadsFreeWaitAndLoadWhileItRunsAndWhileItPauses) {
  for (const bool is_periodic : {true, false}) {
    const int before = read_total();
    PreparedLoop prepared = prepare(loop);
    std::atomic<int> rounds = 0;
    const std::jthread other([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++rounds) {
        zeros_on_device<char>(4 << 20);
        launch_unloaded(cudaStreamPerThread, (is_periodic ? 0 : 8) + rounds % 8);
        check(cudaDeviceSynchronize());
      }
    });
    RunningLoop running = prepared.start();
    const auto give_up = steady_clock::now() + 20s;
    for (int step = 1; step <= 1000 || rounds < 10; ++step) {
      ASSERT_TRUE((is_periodic ? running.step() : running.step_at(steady_clock::now())).ok());
      ASSERT_EQ(prepared.output<int>("out")[0], before + 2 * step);
      ASSERT_LT(steady_clock::now(), give_up) << rounds << " rounds";
    }
    // A gate is polling now, and no step comes to end it.
    running.await_release();
    for (const int earlier = rounds; rounds < earlier + 2;) {
      ASSERT_LT(steady_clock::now(), give_up);
    }
  }
}

TEST_F(Ahead, TheLoopsOwnThreadMayWaitForTheDeviceBeforeAStep) {
  PreparedLoop prepared = prepare(loop);
  RunningLoop running = prepared.start();
  for (int step = 1; step <= 5; ++step) {
    running.await_release();
    check(cudaDeviceSynchronize());
    ASSERT_TRUE(running.step().ok());
    ASSERT_EQ(read_total(), 2 * step);
    // After a step of a periodic loop no gate is left to wait for, and so to time out.
    EXPECT_EQ(running.statistics().restarts, step);
    check(cudaDeviceSynchronize());
  }
}

/// A kernel, a copy or a fill, between parts of the buffers: the input, the state and the output.
struct Command {
  enum Kind { kernel, copy, fill } kind = kernel;
  std::size_t from = 0;
  std::size_t to = 1;
  std::size_t from_offset = 0;
  std::size_t to_offset = 0;
  std::size_t bytes = 0;
};

using Buffers = std::array<unsigned char*, 3>;

void run_on_host(const Command& command, const Buffers& buffers) {
  unsigned char* const to = buffers[command.to] + command.to_offset;
  const unsigned char* const from = buffers[command.from] + command.from_offset;
  for (std::size_t index = 0; index < command.bytes; ++index) {
    to[index] = command.kind == Command::kernel ? 3 * to[index] + from[index]
                : command.kind == Command::copy ? from[index]
                                                : command.bytes;
  }
}

void enqueue(const Command& command, const Buffers& buffers, cudaStream_t stream) {
  unsigned char* const to = buffers[command.to] + command.to_offset;
  const unsigned char* const from = buffers[command.from] + command.from_offset;
  if (command.kind == Command::kernel) {
    mix(stream, to, from, command.bytes);
  } else if (command.kind == Command::copy) {
    check(cudaMemcpyAsync(to, from, command.bytes, cudaMemcpyDeviceToDevice, stream));
  } else {
    check(cudaMemsetAsync(to, static_cast<int>(command.bytes % 256), command.bytes, stream));
  }
}

Command random_command(std::mt19937& random, std::size_t size, std::size_t from, std::size_t to) {
  const std::size_t unit = std::array<std::size_t, 3>{1, 4, 16}[random() % 3];
  const std::size_t bytes = unit * (1 + random() % (size / unit));
  const auto offset = [&] { return unit * (random() % ((size - bytes) / unit + 1)); };
  return {static_cast<Command::Kind>(random() % 3), from, to, offset(), offset(), bytes};
}

TEST_F(Ahead, RandomGraphsOfKernelsCopiesAndFillsMatchTheHost) {
  cudaStream_t side = nullptr;
  cudaEvent_t meeting = nullptr;
  check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  check(cudaEventCreateWithFlags(&meeting, cudaEventDisableTiming));
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    check(cudaEventRecord(meeting, earlier));
    check(cudaStreamWaitEvent(later, meeting));
  };
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    // Every other one is too large for the mailbox.
    const std::size_t size = 16 + random() % (seed % 2 == 0 ? 2000 : 200000);
    std::vector<Command> chain(random() % 6);
    for (Command& command : chain) {
      const std::size_t to = 1 + random() % 2;
      command = random_command(random, size, random() % 2 == 0 ? 0 : 3 - to, to);
    }
    // These two run side by side, and are the graph's roots if the chain is empty.
    const std::array ends{random_command(random, size, 0, 1), random_command(random, size, 0, 2)};
    loop.buffers = {{"in", Role::input, size, ElementType::uint8},
                    {"state", Role::state, size, ElementType::uint8},
                    {"out", Role::output, size, ElementType::uint8}};
    loop.work.has_own_state = false;
    loop.work.enqueue = [&](const StepQueue& step) {
      const Buffers buffers{step.cuda_buffer<unsigned char>("in"),
                            step.cuda_buffer<unsigned char>("state"),
                            step.cuda_buffer<unsigned char>("out")};
      for (const Command& command : chain) {
        enqueue(command, buffers, step.cuda_stream());
      }
      follow(side, step.cuda_stream());
      enqueue(ends[0], buffers, side);
      enqueue(ends[1], buffers, step.cuda_stream());
      follow(step.cuda_stream(), side);
    };
    PreparedLoop prepared = prepare(loop);
    const std::span<unsigned char> in = prepared.input<unsigned char>("in");
    std::vector<unsigned char> state(size);
    std::vector<unsigned char> out(size);
    RunningLoop running = prepared.start();
    for (int step = 0; step < 12; ++step) {
      std::ranges::generate(in, std::ref(random));
      std::this_thread::sleep_for(step % 4 == 1 ? 25ms : 0ms);
      ASSERT_TRUE(running.step_at(steady_clock::now()).ok());
      const Buffers on_host{in.data(), state.data(), out.data()};
      std::ranges::for_each(chain, [&](const Command& command) { run_on_host(command, on_host); });
      std::ranges::for_each(ends, [&](const Command& command) { run_on_host(command, on_host); });
      ASSERT_TRUE(std::ranges::equal(prepared.output<unsigned char>("out"), out)) << step;
    }
    prepared.read_state<unsigned char>("state", out);
    EXPECT_TRUE(out == state);
  }
  check(cudaEventDestroy(meeting));
  check(cudaStreamDestroy(side));
}

}  // namespace
}  // namespace cuda_work
