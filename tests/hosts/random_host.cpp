// A seeded random program over three queues, checked against a model on the host.
// Usage: random_host SEED STEPS

#include <random>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

/// Each queue has buffers of its own, so the program needs no ordering between queues. Any that a
/// pool needs is the pool's to add.
struct Lane {
  cl_command_queue queue = nullptr;
  cl_mem total = nullptr;
  cl_uint expected = 0;
  std::vector<std::pair<cl_mem, cl_uint>> live;
};

constexpr std::size_t words = 16;

cl_mem make_filled(const Session& session, cl_command_queue queue, std::size_t size, cl_uint value,
                   std::size_t way) {
  if (way == 0) {
    return session.buffer_of(size, value);
  }
  cl_mem buffer = session.buffer(size);
  if (way == 1) {
    void* const mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0,
                                            size * sizeof value, 0, nullptr, nullptr, nullptr);
    std::fill_n(static_cast<cl_uint*>(mapped), size, value);
    check(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr));
  } else {
    fill(queue, buffer, size, value);
  }
  return buffer;
}

void take_step(Session& session, Lane& lane, std::mt19937& random) {
  constexpr std::array<std::size_t, 6> sizes{16, 48, 1000, 20000, 150000, 300001};
  const std::size_t action = lane.live.empty() ? 0 : random() % 4;
  if (action == 0 && lane.live.size() < 4) {
    const std::size_t size = sizes.at(random() % sizes.size());
    const cl_uint value = random() % 1000;
    cl_mem buffer = make_filled(session, lane.queue, size, value, random() % 4);
    lane.live.emplace_back(buffer, value);
    return;
  }
  const auto chosen = lane.live.begin() + static_cast<long>(random() % lane.live.size());
  session.add_late(lane.queue, chosen->first, lane.total, words, random() % 20000);
  lane.expected += chosen->second;
  if (action != 1) {
    release({chosen->first});
    lane.live.erase(chosen);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    return 2;
  }
  std::mt19937 random(std::strtoul(argv[1], nullptr, 10));
  Session session;
  std::array<Lane, 3> lanes;
  for (Lane& lane : lanes) {
    lane.queue = session.new_queue();
    lane.total = session.buffer_of(words, 0);
  }
  for (unsigned long left = std::strtoul(argv[2], nullptr, 10); left > 0; --left) {
    take_step(session, lanes.at(random() % lanes.size()), random);
  }
  bool right = true;
  for (const Lane& lane : lanes) {
    const unsigned long total = sum(lane.queue, lane.total, words);
    std::printf("%lu\n", total);
    right = right && total == words * lane.expected;
    for (const auto& [buffer, value] : lane.live) {
      release({buffer});
    }
    release({lane.total});
    clReleaseCommandQueue(lane.queue);
  }
  return right ? 0 : 1;
}
