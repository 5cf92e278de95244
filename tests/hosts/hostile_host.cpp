// OpenCL programs that live and end awkwardly. Each makes ten buffers unless it says otherwise.

#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

void make_ten(const Session& session) {
  for (int count = 0; count < 10; ++count) {
    release({session.buffer(256)});
  }
}

void plain() {
  make_ten(Session());
}

/// 8,000 buffers.
void threads() {
  const Session session;
  std::array<std::thread, 8> workers;
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (int round = 0; round < 100; ++round) {
        make_ten(session);
      }
    });
  }
  for (std::thread& worker : workers) {
    worker.join();
  }
}

// CUDA's loader cuts this list in place, which would leave the next program only the first driver.
constexpr const char* drivers_variable = "OCL_ICD_FILENAMES";
const std::string drivers =
    std::getenv(drivers_variable) != nullptr ? std::getenv(drivers_variable) : "";

void become_plain() {
  if (!drivers.empty()) {
    ::setenv(drivers_variable, drivers.c_str(), 1);
  }
  ::execl("/proc/self/exe", "hostile_host", "plain", nullptr);
  ::_exit(4);
}

void execs() {
  const Session session;
  make_ten(session);
  become_plain();
}

void has_a_child() {
  const Session session;
  make_ten(session);
  if (::fork() == 0) {
    become_plain();
  }
  ::wait(nullptr);
}

void exits_at_once() {
  const Session session;
  make_ten(session);
  ::_exit(0);
}

void throws() {
  const Session session;
  for (int count = 0; count < 10; ++count) {
    try {
      const std::shared_ptr<_cl_mem> buffer(session.buffer(256), clReleaseMemObject);
      throw std::runtime_error("unwinds through a release");
    } catch (const std::runtime_error&) {
      std::fputs("caught ", stdout);
    }
  }
}

void calls_after_main() {
  static const Session* const session = new Session;
  std::atexit([] { make_ten(*session); });
}

void null_and_refused() {
  const Session session;
  make_ten(session);
  cl_int code = CL_SUCCESS;
  clCreateBuffer(nullptr, 0, 4, nullptr, &code);
  std::printf("%d\n", code);
  clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, 4, nullptr, &code);
  std::printf("%d\n", code);
  std::printf("%d\n", clReleaseMemObject(nullptr));
  std::printf("%d\n", clEnqueueWriteBuffer(session.queue, nullptr, CL_TRUE, 0, 4, nullptr, 0,
                                           nullptr, nullptr));
  std::printf("%d\n", clWaitForEvents(0, nullptr));
  std::printf("%d\n", clFinish(nullptr));
}

/// Three buffers, and a fourth where the driver has clCreateBufferNV.
void other_ways_in() {
  const Session session;
  std::vector<cl_uint> own(256);
  cl_mem with_properties =
      clCreateBufferWithProperties(session.context, nullptr, 0, 1024, nullptr, nullptr);
  cl_mem in_place = session.buffer(256, CL_MEM_USE_HOST_PTR, own.data());
  cl_mem reachable = session.buffer(256, CL_MEM_ALLOC_HOST_PTR);
  void* const mapping = clEnqueueMapBuffer(session.queue, reachable, CL_TRUE, CL_MAP_WRITE, 0, 1024,
                                           0, nullptr, nullptr, nullptr);
  check(clEnqueueUnmapMemObject(session.queue, reachable, mapping, 0, nullptr, nullptr));
  check(clFinish(session.queue));
  release({with_properties, in_place, reachable});

  cl_platform_id platform = nullptr;
  check(clGetDeviceInfo(session.device, CL_DEVICE_PLATFORM, sizeof(void*), &platform, nullptr));
  using CreateBufferNv = cl_mem(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
  if (void* const create = clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV")) {
    release(
        {reinterpret_cast<CreateBufferNv*>(create)(session.context, 0, 1, 1024, nullptr, nullptr)});
    std::puts("vendor");
  }
}

/// One buffer with a dead write and a redundant download, and one that is mirrored.
void wastes_transfers() {
  Session session;
  std::vector<cl_uint> values(256, 1);
  const auto write = [&](cl_mem buffer) {
    ++values[0];
    check(clEnqueueWriteBuffer(session.queue, buffer, CL_TRUE, 0, 1024, values.data(), 0, nullptr,
                               nullptr));
  };
  cl_mem in = session.buffer(256);   // site: in
  cl_mem out = session.buffer(256);  // site: out
  fill(session.queue, out, 256, 7);
  fill(session.queue, out, 256, 0);
  for (int step = 0; step < 10; ++step) {
    write(in);
    session.add_late(session.queue, in, out, 256, 0);
  }
  sum(session.queue, out, 256);
  sum(session.queue, out, 256);
  release({in, out});
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"plain", plain},
                       {"threads", threads},
                       {"execs", execs},
                       {"has_a_child", has_a_child},
                       {"exits_at_once", exits_at_once},
                       {"throws", throws},
                       {"calls_after_main", calls_after_main},
                       {"null_and_refused", null_and_refused},
                       {"other_ways_in", other_ways_in},
                       {"wastes_transfers", wastes_transfers}});
}
