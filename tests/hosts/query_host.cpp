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

/// OpenCL does not say when a destructor callback runs, and NVIDIA's may come after the release.
void wait_for_destructors(auto have_run) {
  for (int wait = 0; wait < 5000 && !have_run(); ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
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

void host_pointer_queries() {
  const Session session;
  std::vector<cl_uint> contents(words, 5);
  for (int round = 0; round < 2; ++round) {
    cl_mem first = session.buffer(words, CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY);
    cl_mem copy = session.buffer(
        words, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, contents.data());
    cl_mem part = sub_buffer(copy, 1024, 512);
    describe(first, nullptr);
    describe(copy, nullptr);
    describe(part, copy);
    std::printf("%lu\n", sum(session.queue, part, 128));
    release({first, part, copy});
  }
}

void describe_image(cl_mem picture) {
  // Not CL_MEM_HOST_PTR: against the specification, NVIDIA's driver gives the contents' address.
  std::printf("flags %lu size %zu parent %d\n", info<cl_mem_flags>(picture, CL_MEM_FLAGS),
              info<std::size_t>(picture, CL_MEM_SIZE),
              static_cast<int>(info<void*>(picture, CL_MEM_ASSOCIATED_MEMOBJECT) != nullptr));
  for (const cl_image_info key : {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH,
                                  CL_IMAGE_ARRAY_SIZE, CL_IMAGE_ELEMENT_SIZE}) {
    std::size_t value = 0;
    check(clGetImageInfo(picture, key, sizeof value, &value, nullptr));
    std::printf("%zu ", value);
  }
  cl_int code = CL_SUCCESS;
  sub_buffer(picture, 0, 4, 0, &code);
  std::printf("type %u sub-buffer %d\n", info<cl_uint>(picture, CL_MEM_TYPE), code);
}

// Twice, so that the second of each has had an owner.
void image_queries() {
  const Session session;
  std::vector<cl_uint> pixels(words);
  static std::atomic<int> destroyed{0};
  for (int round = 0; round < 2; ++round) {
    for (const cl_image_desc& shape :
         {cl_image_desc{CL_MEM_OBJECT_IMAGE1D, 8}, cl_image_desc{CL_MEM_OBJECT_IMAGE2D, 8, 4},
          cl_image_desc{CL_MEM_OBJECT_IMAGE3D, 8, 4, 2},
          cl_image_desc{CL_MEM_OBJECT_IMAGE2D_ARRAY, 8, 4, 0, 3}}) {
      std::iota(pixels.begin(), pixels.end(), 100 * round);
      const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
      cl_mem picture = image(session.context, shape, flags, pixels.data());
      describe_image(picture);
      const std::array<std::size_t, 3> last{
          7, std::max<std::size_t>(shape.image_height, 1) - 1,
          std::max<std::size_t>(shape.image_depth + shape.image_array_size, 1) - 1};
      const std::array<std::size_t, 3> one{1, 1, 1};
      check(clEnqueueReadImage(session.queue, picture, CL_TRUE, last.data(), one.data(), 0, 0,
                               pixels.data(), 0, nullptr, nullptr));
      std::printf("last pixel %u\n", pixels[0]);
      release({picture});
    }
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    cl_mem old =
        clCreateImage2D(session.context, CL_MEM_READ_WRITE, &format, 8, 4, 0, nullptr, nullptr);
    check(clRetainMemObject(old));
    std::printf("references %u\n", info<cl_uint>(old, CL_MEM_REFERENCE_COUNT));
    check(clSetMemObjectDestructorCallback(
        old, [](cl_mem /*memory*/, void* /*data*/) { ++destroyed; }, nullptr));
    release({old, old});
    check(clFinish(session.queue));
    wait_for_destructors([round] { return destroyed > round; });
    cl_int code = CL_SUCCESS;
    clCreateImage2D(session.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, &format, 0, 4, 0,
                    nullptr, &code);
    std::printf("destroyed %d, refused %d\n", destroyed.load(), code);
  }
}

void svm_frees() {
  const Session session;
  const auto allocate = [&](std::size_t size, cl_uint alignment = 0) {
    return clSVMAlloc(session.context, CL_MEM_READ_WRITE, size, alignment);
  };
  for (int round = 0; round < 3; ++round) {
    std::array<void*, 2> regions{allocate(bytes), allocate(bytes - 8, 128)};
    std::printf("aligned %lu, none %d\n", reinterpret_cast<std::uintptr_t>(regions[1]) % 128,
                static_cast<int>(allocate(0) == nullptr));
    cl_event freed = nullptr;
    check(clEnqueueSVMFree(session.queue, 2, regions.data(), nullptr, nullptr, 0, nullptr, &freed));
    cl_command_type type = 0;
    check(clGetEventInfo(freed, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr));
    check(clReleaseEvent(freed));
    std::printf("command %u\n", type);
    regions[0] = allocate(bytes);
    const auto own_free = [](cl_command_queue, cl_uint, void** addresses, void* context) {
      clSVMFree(static_cast<cl_context>(context), addresses[0]);
    };
    check(clEnqueueSVMFree(session.queue, 1, regions.data(), own_free, session.context, 0, nullptr,
                           nullptr));
    check(clFinish(session.queue));
  }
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
  wait_for_destructors([] { return destroyed.load(); });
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
  wait_for_destructors([] { return order >= 100; });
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
                       {"host_pointer_queries", host_pointer_queries},
                       {"image_queries", image_queries},
                       {"svm_frees", svm_frees},
                       {"references_of_a_parent", references_of_a_parent},
                       {"region_beyond_the_end", region_beyond_the_end},
                       {"destructors_in_order", destructors_in_order},
                       {"maps_and_callbacks", maps_and_callbacks},
                       {"rectangles_and_images", rectangles_and_images},
                       {"image_over_buffer", image_over_buffer}});
}
