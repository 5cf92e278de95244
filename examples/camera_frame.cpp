// A step for each 1080p frame, released when it arrives. The device takes the frame from the
// camera's own memory. Usage: camera_frame [DEVICE]

#include <algorithm>
#include <array>
#include <cstdio>
#include <tactus/loop.hpp>
#include <thread>

constexpr std::size_t width = 1920;
constexpr std::size_t height = 1080;
alignas(4096) std::array<std::uint8_t, width * height> frame;

/// Stands for the camera's driver. It gives the frame's time stamp, as V4L2 does.
std::chrono::steady_clock::time_point await_frame(std::size_t bright_row) {
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  std::ranges::fill(frame, 16);
  std::fill_n(&frame[bright_row * width], width, 200);
  return std::chrono::steady_clock::now();
}

int main(int count, char** arguments) try {
  using namespace tactus;
  using Use = BufferArgument;
  PreparedLoop loop = prepare({
      .source = R"(kernel void add_rows(global const uchar* frame, global uint* sums, uint width) {
                     uint sum = 0;
                     for (uint x = 0; x < width; ++x) sum += frame[get_global_id(0) * width + x];
                     sums[get_global_id(0)] = sum;
                   })",
      .buffers = {{.name = "frame",
                   .role = Role::input,
                   .count = frame.size(),
                   .type = ElementType::uint8,
                   .memory = {.host = frame.data()}},
                  {"sums", Role::output, height, ElementType::uint32}},
      .kernels = {{"add_rows", {height}, {Use{"frame"}, Use{"sums"}, ValueArgument{width}}}},
      .deadline = std::chrono::milliseconds(20),
      .devices = {count > 1 ? arguments[1] : "cl:0"},
  });

  const std::span<const std::uint32_t> sums = loop.output<std::uint32_t>("sums");
  RunningLoop running = loop.start();
  int found = 0;
  for (std::ptrdiff_t row = 0; row < 300; row += 10) {
    const StepResult result = running.step_at(await_frame(row));
    found += result.ok() && std::ranges::max_element(sums) - sums.begin() == row ? 1 : 0;
  }
  std::printf("%s: a median of %.0f us from arrival; the line was found in %d of 30 frames\n",
              name_of(loop.technique()).data(),
              static_cast<double>(loop.statistics().response.p50.count()) / 1e3, found);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
