// A seeded random program over three queues, checked against a model on the host.
// Usage: random_host SEED STEPS [buffers|varying|host|images|svm]

#include <random>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

enum class Kind { buffers, varying, host, images, svm };

/// Every word of it holds the value.
struct Memory {
  cl_mem object = nullptr;
  void* address = nullptr;
  cl_uint value = 0;
};

/// Each queue has memory of its own, so the program needs no ordering between queues. Any that a
/// pool needs is the pool's to add.
struct Lane {
  cl_command_queue queue = nullptr;
  cl_mem total = nullptr;
  cl_mem zeros = nullptr;
  cl_mem row = nullptr;
  cl_uint expected = 0;
  std::vector<Memory> live;
};

constexpr std::size_t words = 16;
constexpr std::array<std::size_t, 3> origin{};

cl_mem make_buffer(const Session& session, cl_command_queue queue, cl_mem_flags flags,
                   std::size_t size, cl_uint value, std::size_t way) {
  if (way == 0) {
    return session.buffer(size, flags | CL_MEM_COPY_HOST_PTR, std::vector(size, value).data());
  }
  cl_mem buffer = session.buffer(size, flags);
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

cl_mem make_image(const Session& session, cl_command_queue queue, std::size_t size, cl_uint value,
                  std::size_t way) {
  const std::array<std::size_t, 3> region{words, 1 + size % 5, 1 + size % 3};
  const cl_mem_object_type type = region[2] == 1 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
  const cl_image_desc shape{type, region[0], region[1], region[2]};
  std::vector pixels(region[0] * region[1] * region[2], value);
  if (way == 0) {
    return image(session.context, shape, CL_MEM_COPY_HOST_PTR, pixels.data());
  }
  cl_mem made = image(session.context, shape);
  if (way == 1) {
    check(clEnqueueWriteImage(queue, made, CL_TRUE, origin.data(), region.data(), 0, 0,
                              pixels.data(), 0, nullptr, nullptr));
  } else {
    const std::array<cl_uint, 4> colour{value};
    check(clEnqueueFillImage(queue, made, colour.data(), origin.data(), region.data(), 0, nullptr,
                             nullptr));
  }
  return made;
}

void* make_svm(const Session& session, cl_command_queue queue, std::size_t size, cl_uint value,
               std::size_t way) {
  const std::size_t bytes = size * sizeof value;
  void* const address = clSVMAlloc(session.context, CL_MEM_READ_WRITE, bytes, 0);
  check(address == nullptr ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
  if (way == 0) {
    check(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, address, bytes, 0, nullptr, nullptr));
    std::fill_n(static_cast<cl_uint*>(address), size, value);
    check(clEnqueueSVMUnmap(queue, address, 0, nullptr, nullptr));
  } else {
    check(clEnqueueSVMMemFill(queue, address, &value, sizeof value, bytes, 0, nullptr, nullptr));
  }
  return address;
}

Memory make(Kind kind, const Session& session, cl_command_queue queue, std::mt19937& random) {
  constexpr std::array<std::size_t, 6> sizes{16, 48, 1000, 20000, 150000, 300001};
  std::size_t size = sizes.at(random() % sizes.size());
  size += kind == Kind::varying || kind == Kind::svm ? random() % size : 0;
  const cl_uint value = random() % 1000;
  const std::size_t way = random() % 4;
  if (kind == Kind::svm) {
    return {nullptr, make_svm(session, queue, size, value, way), value};
  }
  if (kind == Kind::images) {
    return {make_image(session, queue, size, value, way), nullptr, value};
  }
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (kind == Kind::host ? CL_MEM_ALLOC_HOST_PTR : 0);
  return {make_buffer(session, queue, flags, size, value, way), nullptr, value};
}

void add_to_total(Kind kind, Session& session, Lane& lane, const Memory& memory, cl_uint delay) {
  if (kind == Kind::svm) {
    session.add_late(lane.queue, memory.address, lane.total, words, delay);
  } else if (kind == Kind::images) {
    const std::array<std::size_t, 3> region{words, 1, 1};
    session.add_late(lane.queue, lane.zeros, lane.total, words, delay);
    check(clEnqueueCopyImageToBuffer(lane.queue, memory.object, lane.row, origin.data(),
                                     region.data(), 0, 0, nullptr, nullptr));
    session.add_late(lane.queue, lane.row, lane.total, words, 0);
  } else {
    session.add_late(lane.queue, memory.object, lane.total, words, delay);
  }
  lane.expected += memory.value;
}

void give_up(const Session& session, const Lane& lane, Memory memory) {
  if (memory.object != nullptr) {
    release({memory.object});
  } else if (memory.value % 8 == 0) {
    check(clFinish(lane.queue));
    clSVMFree(session.context, memory.address);
  } else {
    check(clEnqueueSVMFree(lane.queue, 1, &memory.address, nullptr, nullptr, 0, nullptr, nullptr));
  }
}

void take_step(Kind kind, Session& session, Lane& lane, std::mt19937& random) {
  const std::size_t action = lane.live.empty() ? 0 : random() % 4;
  if (action == 0 && lane.live.size() < 4) {
    lane.live.push_back(make(kind, session, lane.queue, random));
    return;
  }
  const auto chosen = lane.live.begin() + static_cast<long>(random() % lane.live.size());
  add_to_total(kind, session, lane, *chosen, random() % 20000);
  if (action != 1) {
    give_up(session, lane, *chosen);
    lane.live.erase(chosen);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Kind> kinds{{"buffers", Kind::buffers},
                                          {"varying", Kind::varying},
                                          {"host", Kind::host},
                                          {"images", Kind::images},
                                          {"svm", Kind::svm}};
  const auto kind = kinds.find(argc > 3 ? argv[3] : "buffers");
  if (argc < 3 || kind == kinds.end()) {
    return 2;
  }
  std::mt19937 random(std::strtoul(argv[1], nullptr, 10));
  Session session;
  std::array<Lane, 3> lanes;
  for (Lane& lane : lanes) {
    lane = {session.new_queue(), session.buffer_of(words, 0), session.buffer_of(words, 0),
            session.buffer(words)};
  }
  for (unsigned long left = std::strtoul(argv[2], nullptr, 10); left > 0; --left) {
    take_step(kind->second, session, lanes.at(random() % lanes.size()), random);
  }
  bool right = true;
  for (const Lane& lane : lanes) {
    const unsigned long total = sum(lane.queue, lane.total, words);
    std::printf("%lu\n", total);
    right = right && total == words * lane.expected;
    for (const Memory& memory : lane.live) {
      give_up(session, lane, memory);
    }
    release({lane.total, lane.zeros, lane.row});
    check(clFinish(lane.queue));
    clReleaseCommandQueue(lane.queue);
  }
  return right ? 0 : 1;
}
