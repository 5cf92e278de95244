// Programs for short lifetimes and zero-copy. With TACTUS_TEST_STRAY set, each does at its end what
// its trace never showed.

#include <sys/mman.h>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;
using Array = std::vector<cl_uint>;

constexpr std::size_t words = 16384;
constexpr std::size_t bytes = words * sizeof(cl_uint);

std::string stray() {
  const char* const way = std::getenv("TACTUS_TEST_STRAY");
  return way != nullptr ? way : "";
}

void upload(const Session& session, cl_mem buffer, const Array& array) {
  check(clEnqueueWriteBuffer(session.queue, buffer, CL_TRUE, 0, array.size() * sizeof(cl_uint),
                             array.data(), 0, nullptr, nullptr));
}

void download(const Session& session, cl_mem buffer, Array& array) {
  check(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, bytes, array.data(), 0, nullptr,
                            nullptr));
  std::printf("%lu ", std::accumulate(array.begin(), array.end(), 0UL));
}

// Six buffers are made early and released late, and no more than two are needed at once.
void chain() {
  const Session session;
  for (cl_uint frame = 0; frame < 5; ++frame) {
    std::array<cl_mem, 6> stages{};
    for (cl_mem& stage : stages) {
      stage = session.buffer(words);
    }
    fill(session.queue, stages[0], words, frame);
    for (std::size_t next = 1; next < stages.size(); ++next) {
      check(clEnqueueCopyBuffer(session.queue, stages.at(next - 1), stages.at(next), 0, 0, bytes, 0,
                                nullptr, nullptr));
    }
    std::printf("%lu ", sum(session.queue, stages.back(), words));
    if (frame == 4 && !stray().empty()) {
      sum(session.queue, stages[0], words);
    }
    for (cl_mem stage : stages) {
      release({stage});
    }
  }
}

void mirrors() {
  Session session;
  Array in(words);
  Array total(words);
  Array out(words);
  cl_mem device_in = session.buffer(words, CL_MEM_READ_ONLY);
  cl_mem device_total = session.buffer(words);
  cl_mem device_out = session.buffer(words, CL_MEM_WRITE_ONLY);
  cl_kernel copy = clCreateKernel(session.program(), "copy", nullptr);
  check(clSetKernelArg(copy, 0, sizeof(cl_mem), &device_total));
  check(clSetKernelArg(copy, 1, sizeof(cl_mem), &device_out));
  for (cl_uint frame = 1; frame <= 5; ++frame) {
    const std::string way = frame == 4 ? stray() : "";
    std::fill(in.begin(), in.end(), frame);
    upload(session, device_in, in);
    upload(session, device_total, total);
    if (way == "other_array") {
      upload(session, device_in, Array(words, 50));
    } else if (way == "part") {
      upload(session, device_in, Array(16, 50));
    } else if (way == "array_reused") {
      download(session, device_out, in);
    } else if (way == "user_event") {
      clReleaseEvent(clCreateUserEvent(session.context, nullptr));
    } else if (way == "sub_buffer") {
      cl_mem part = sub_buffer(device_total, 0, 1024);
      fill(session.queue, part, 16, 50);
      check(clFinish(session.queue));
      release({part});
    }
    session.add_late(session.queue, device_in, device_total, words, 0);
    check(clEnqueueNDRangeKernel(session.queue, copy, 1, nullptr, &words, nullptr, 0, nullptr,
                                 nullptr));
    download(session, device_total, total);
    download(session, device_out, out);
    std::printf("%u ", in[0]);
  }
  clReleaseKernel(copy);
  release({device_in, device_total, device_out});
}

// Its commands are those of a mirror, but the host writes to the array in the device's turn.
void reuses_its_array() {
  Session session;
  Array array(words);
  cl_mem ones = session.buffer_of(words, 1);
  cl_mem buffer = session.buffer(words);
  for (int frame = 0; frame < 3; ++frame) {
    upload(session, buffer, array);
    std::fill(array.begin(), array.end(), 9);
    session.add_late(session.queue, ones, buffer, words, 0);
    download(session, buffer, array);
  }
  release({ones, buffer});
}

// Every buffer has the same commands, and the last is then divided.
void late_sub_buffer() {
  const Session session;
  for (cl_uint frame = 0; frame < 5; ++frame) {
    cl_mem buffer = session.buffer(words);
    fill(session.queue, buffer, words, frame);
    if (frame == 4) {
      release({sub_buffer(buffer, 0, 1024)});
    }
    release({buffer});
  }
  check(clFinish(session.queue));
}

// The output's array exists only for each download, and is at the same address each time.
void fleeting_array() {
  Session session;
  cl_mem in = session.buffer_of(words, 1);
  cl_mem out = session.buffer(words, CL_MEM_WRITE_ONLY);
  cl_kernel copy = clCreateKernel(session.program(), "copy", nullptr);
  check(clSetKernelArg(copy, 0, sizeof(cl_mem), &in));
  check(clSetKernelArg(copy, 1, sizeof(cl_mem), &out));
  for (int frame = 0; frame < 3; ++frame) {
    check(clEnqueueNDRangeKernel(session.queue, copy, 1, nullptr, &words, nullptr, 0, nullptr,
                                 nullptr));
    check(clFinish(session.queue));
    void* const array = mmap(reinterpret_cast<void*>(std::uintptr_t{1} << 32), bytes,
                             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(clEnqueueReadBuffer(session.queue, out, CL_TRUE, 0, bytes, array, 0, nullptr, nullptr));
    std::printf("%u ", *static_cast<cl_uint*>(array));
    munmap(array, bytes);
  }
  clReleaseKernel(copy);
  release({in, out});
}

void one_array_for_two() {
  Session session;
  Array array(words, 1);
  cl_mem in = session.buffer(words, CL_MEM_READ_ONLY);
  cl_mem total = session.buffer(words);
  for (int frame = 0; frame < 3; ++frame) {
    upload(session, in, array);
    upload(session, total, array);
    session.add_late(session.queue, in, total, words, 0);
    download(session, total, array);
  }
  release({in, total});
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"chain", chain},
                       {"mirrors", mirrors},
                       {"late_sub_buffer", late_sub_buffer},
                       {"fleeting_array", fleeting_array},
                       {"reuses_its_array", reuses_its_array},
                       {"one_array_for_two", one_array_for_two}});
}
