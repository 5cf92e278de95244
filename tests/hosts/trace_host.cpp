// Programs whose allocations are known exactly. Tests find lines by their "site:" comments.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

// 4096 + 8192 + 2048 + 1024 bytes live at once, and the sub-buffer adds none.
void every_kind() {
  Session session;
  cl_mem kept = clCreateBuffer(session.context, 0, 4096, nullptr, nullptr);  // site: leak
  cl_mem parent = clCreateBuffer(session.context, 0, 8192, nullptr, nullptr);
  cl_mem part = sub_buffer(parent, 4096, 1024);
  cl_mem picture = image(session.context, {CL_MEM_OBJECT_IMAGE2D, 32, 16});
  void* const shared = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 1024, 0);  // site: svm
  const cl_uint zero = 0;
  if (shared != nullptr) {
    check(clEnqueueSVMMemFill(session.queue, static_cast<char*>(shared) + 512, &zero, sizeof zero,
                              64, 0, nullptr, nullptr));
  }
  fill(session.queue, kept, 16, 1);
  fill(session.queue, part, 16, 2);
  session.add_late(session.queue, kept, part, 16, 0);
  std::printf("%lu\n", sum(session.queue, part, 16));
  check(clFinish(session.queue));
  clCreateBuffer(session.context, 0, 0, nullptr, nullptr);  // Refused, so not an allocation.
  check(clRetainMemObject(kept));
  release({kept, parent, part, picture});
  clSVMFree(session.context, shared);
}

void make_ten(const Session& session) {
  for (int count = 0; count < 10; ++count) {
    session.buffer(256);
  }
}

void killed() {
  const Session session;
  make_ten(session);
  std::raise(SIGKILL);
}

void waits() {
  const Session session;
  make_ten(session);
  std::puts("ready");
  std::fflush(stdout);
  ::sleep(120);
}

void forks() {
  const Session session;
  make_ten(session);
  if (::fork() == 0) {
    session.buffer(256);
    ::_exit(0);
  }
  ::wait(nullptr);
  make_ten(session);
}

void many() {
  const Session session;
  for (int count = 0; count < 50000; ++count) {
    release({session.buffer(16)});
  }
  std::puts("done");
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"every_kind", every_kind},
                       {"killed", killed},
                       {"waits", waits},
                       {"forks", forks},
                       {"many", many}});
}
