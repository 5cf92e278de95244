// Ways for a program to tell a pooled buffer from a real one. Each prints all that it sees.

#include <atomic>
#include <thread>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

constexpr std::size_t words = 1024;
constexpr std::size_t bytes = words * sizeof(cl_uint);

template <typename Value>
Value info(cl_mem memory, cl_mem_info key) {
  Value value{};
  check(clGetMemObjectInfo(memory, key, sizeof(Value), &value, nullptr));
  return value;
}

void describe(cl_mem memory, cl_mem parent) {
  std::printf("flags %lu size %zu offset %zu host %d svm %u parent %d\n",
              info<cl_mem_flags>(memory, CL_MEM_FLAGS), info<std::size_t>(memory, CL_MEM_SIZE),
              info<std::size_t>(memory, CL_MEM_OFFSET),
              static_cast<int>(info<void*>(memory, CL_MEM_HOST_PTR) != nullptr),
              info<cl_bool>(memory, CL_MEM_USES_SVM_POINTER),
              static_cast<int>(info<void*>(memory, CL_MEM_ASSOCIATED_MEMOBJECT) == parent));
}

void queries() {
  const Session session;
  cl_mem first = session.buffer(words);  // So that no other buffer is at the start of a block.
  std::vector<cl_uint> contents(words);
  for (const cl_mem_flags flags :
       {0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY,
        CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}) {
    const bool copies = (flags & CL_MEM_COPY_HOST_PTR) != 0;
    cl_mem buffer = session.buffer(words, flags, copies ? contents.data() : nullptr);
    describe(buffer, nullptr);
    check(clRetainMemObject(buffer));
    std::printf("references %u\n", info<cl_uint>(buffer, CL_MEM_REFERENCE_COUNT));
    cl_mem part = sub_buffer(buffer, 1024, 512);
    describe(part, buffer);
    std::printf("references %u\n", info<cl_uint>(part, CL_MEM_REFERENCE_COUNT));
    release({buffer, buffer, part});
  }
  release({first});
}

void references_of_a_parent() {
  const Session session;
  cl_mem parent = session.buffer(words);
  cl_mem part = sub_buffer(parent, 1024, 512);
  std::printf("%u\n", info<cl_uint>(parent, CL_MEM_REFERENCE_COUNT));
  release({part, parent});
}

void region_beyond_the_end() {
  const Session session;
  cl_mem first = session.buffer(words);
  cl_mem second = session.buffer(words);
  cl_int code = CL_SUCCESS;
  sub_buffer(first, 2048, bytes, 0, &code);
  std::printf("%d\n", code);
  release({first, second});
}

void errors() {
  const Session session;
  cl_uint word = 0;
  cl_int code = CL_SUCCESS;
  const auto show = [&code](cl_mem made) {
    std::printf("%d %d\n", code, static_cast<int>(made != nullptr));
  };
  show(clCreateBuffer(session.context, 0, 0, nullptr, &code));
  show(clCreateBuffer(nullptr, 0, bytes, nullptr, &code));
  show(clCreateBuffer(session.context, 0, sizeof word, &word, &code));
  show(clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, bytes, nullptr, &code));
  show(
      clCreateBuffer(session.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, bytes, nullptr, &code));
  cl_mem buffer = session.buffer(words, CL_MEM_READ_ONLY);
  cl_mem part = sub_buffer(buffer, 0, 2048);
  show(sub_buffer(buffer, 0, 512, CL_MEM_READ_WRITE, &code));
  show(sub_buffer(buffer, 3, 512, 0, &code));
  show(sub_buffer(part, 0, 512, 0, &code));
  std::printf("%d\n", clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, bytes, sizeof word, &word,
                                          0, nullptr, nullptr));
  std::printf("%d\n", clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, sizeof word, &word, 1,
                                          nullptr, nullptr));
  std::printf("%d %d\n", clReleaseMemObject(nullptr), clRetainMemObject(nullptr));
  release({part, buffer});
}

void maps_and_callbacks() {
  static std::atomic<bool> destroyed;
  const Session session;
  cl_mem first = session.buffer(words);
  cl_mem buffer = session.buffer_of(words, 2);
  const auto note = [](cl_mem /*memory*/, void* /*data*/) { destroyed = true; };
  check(clSetMemObjectDestructorCallback(buffer, note, nullptr));
  auto* const mapped = static_cast<cl_uint*>(clEnqueueMapBuffer(session.queue, buffer, CL_TRUE,
                                                                CL_MAP_READ | CL_MAP_WRITE, 8, 8, 0,
                                                                nullptr, nullptr, nullptr));
  mapped[1] += 40;
  check(clEnqueueUnmapMemObject(session.queue, buffer, mapped, 0, nullptr, nullptr));
  std::printf("%lu\n", sum(session.queue, buffer, words));
  check(clFinish(session.queue));
  release({first, buffer});
  for (int wait = 0; wait < 5000 && !destroyed; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::printf("destroyed %d\n", static_cast<int>(destroyed));
}

// Destructors come last first, a sub-buffer's before its parent's, and only after the commands.
void destructors_in_order() {
  static std::atomic<std::uintptr_t> order;
  Session session;
  cl_mem result = session.buffer_of(words, 0);
  cl_mem parent = session.buffer_of(words, 1);
  cl_mem part = sub_buffer(parent, 0, 1024);
  const auto note = [](cl_mem /*memory*/, void* digit) {
    order = order * 10 + reinterpret_cast<std::uintptr_t>(digit);
  };
  check(clSetMemObjectDestructorCallback(parent, note, reinterpret_cast<void*>(1)));
  check(clSetMemObjectDestructorCallback(parent, note, reinterpret_cast<void*>(2)));
  check(clSetMemObjectDestructorCallback(part, note, reinterpret_cast<void*>(3)));
  cl_event gate = clCreateUserEvent(session.context, nullptr);
  check(clEnqueueCopyBuffer(session.queue, part, result, 0, 0, 1024, 1, &gate, nullptr));
  release({parent, part});
  // PoCL lets the sub-buffer go at once.
  std::printf("parent gone %d\n", static_cast<int>(order > 3));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  std::printf("%lu\n", sum(session.queue, result, words));
  check(clFinish(session.queue));
  for (int wait = 0; wait < 5000 && order < 100; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::printf("%zu\n", order.load());
  clReleaseEvent(gate);
  release({result});
}

// PoCL 3.1 crashes on each of these commands when it is given sub-buffers.
void rectangles_and_images() {
  const Session session;
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{32, 32, 1};
  cl_mem ones = session.buffer_of(words, 1);
  cl_mem twos = session.buffer_of(words, 2);
  check(clEnqueueCopyBufferRect(session.queue, ones, twos, origin.data(), origin.data(),
                                region.data(), 64, 0, 128, 0, 0, nullptr, nullptr));
  std::printf("%lu\n", sum(session.queue, twos, words));
  cl_mem picture = image(session.context, {CL_MEM_OBJECT_IMAGE2D, 32, 32});
  check(clEnqueueCopyBufferToImage(session.queue, twos, picture, 0, origin.data(), region.data(), 0,
                                   nullptr, nullptr));
  check(clEnqueueCopyImageToBuffer(session.queue, picture, ones, origin.data(), region.data(), 0, 0,
                                   nullptr, nullptr));
  std::printf("%lu\n", sum(session.queue, ones, words));
  release({ones, twos, picture});
}

void image_over_buffer() {
  const Session session;
  cl_mem first = session.buffer(words);
  cl_mem threes = session.buffer_of(words, 3);
  cl_image_desc shape{CL_MEM_OBJECT_IMAGE1D_BUFFER, words};
  shape.buffer = threes;
  cl_mem picture = image(session.context, shape);
  release({threes});
  cl_mem next = session.buffer_of(words, 9);
  std::vector<cl_uint> pixels(words);
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{words, 1, 1};
  check(clEnqueueReadImage(session.queue, picture, CL_TRUE, origin.data(), region.data(), 0, 0,
                           pixels.data(), 0, nullptr, nullptr));
  std::printf("%u %u\n", pixels.front(), pixels.back());
  release({first, next, picture});
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"queries", queries},
                       {"errors", errors},
                       {"references_of_a_parent", references_of_a_parent},
                       {"region_beyond_the_end", region_beyond_the_end},
                       {"destructors_in_order", destructors_in_order},
                       {"maps_and_callbacks", maps_and_callbacks},
                       {"rectangles_and_images", rectangles_and_images},
                       {"image_over_buffer", image_over_buffer}});
}
