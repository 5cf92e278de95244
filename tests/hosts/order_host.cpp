// Ways for a pool to hand out memory too early, to wait for ever, or to grow without end.

#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <future>
#include <thread>

#include "tests/hosts/host.hpp"

namespace {

using namespace host;

constexpr std::size_t words = 16;
constexpr cl_uint long_delay = 3'000'000;

/// Releases a buffer of ones that a slow kernel on `queue` has yet to read. Gives the kernel's
/// output.
cl_mem release_in_flight(Session& session, cl_command_queue queue) {
  cl_mem result = session.buffer_of(words, 0);
  cl_mem ones = session.buffer_of(words, 1);
  session.add_late(queue, ones, result, words, long_delay);
  release({ones});
  return result;
}

void print_and_release(cl_command_queue queue, cl_mem first, cl_mem second) {
  check(clFinish(queue));
  std::printf("%lu %lu\n", sum(queue, first, words), sum(queue, second, words));
  release({first, second});
}

void overwrite_from(Session& session, cl_command_queue reader, cl_command_queue writer) {
  cl_mem result = release_in_flight(session, reader);
  cl_mem next = session.buffer(words);
  fill(writer, next, words, 7);
  check(clFinish(writer));
  print_and_release(reader, result, next);
}

void same_queue() {
  Session session;
  overwrite_from(session, session.queue, session.queue);
}

void other_queue() {
  Session session;
  cl_command_queue other = session.new_queue();
  overwrite_from(session, session.queue, other);
  clReleaseCommandQueue(other);
}

void out_of_order() {
  Session session;
  cl_command_queue queue = session.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  overwrite_from(session, queue, queue);
  clReleaseCommandQueue(queue);
}

void initial_contents() {
  Session session;
  cl_mem result = release_in_flight(session, session.queue);
  print_and_release(session.queue, result, session.buffer_of(words, 7));
}

void unused_owner_between() {
  Session session;
  cl_command_queue other = session.new_queue();
  cl_mem result = release_in_flight(session, session.queue);
  release({session.buffer(words)});
  cl_mem next = session.buffer(words);
  fill(other, next, words, 7);
  check(clFinish(other));
  print_and_release(session.queue, result, next);
  clReleaseCommandQueue(other);
}

// A blocking write need not wait for the commands before it, so it does not show them complete.
void blocking_write_between() {
  Session session;
  cl_command_queue other = session.new_queue();
  cl_mem aside = session.buffer(words);
  cl_mem result = release_in_flight(session, session.queue);
  const cl_uint word = 0;
  check(clEnqueueWriteBuffer(session.queue, aside, CL_TRUE, 0, sizeof word, &word, 0, nullptr,
                             nullptr));
  cl_mem next = session.buffer(words);
  fill(other, next, words, 7);
  check(clFinish(other));
  print_and_release(session.queue, result, next);
  release({aside});
  clReleaseCommandQueue(other);
}

void queue_released_first() {
  Session session;
  cl_command_queue brief = session.new_queue();
  cl_mem result = session.buffer_of(words, 0);
  cl_mem ones = session.buffer_of(words, 1);
  session.add_late(brief, ones, result, words, long_delay);
  cl_event done = nullptr;
  check(clEnqueueMarkerWithWaitList(brief, 0, nullptr, &done));
  check(clReleaseCommandQueue(brief));
  release({ones});
  cl_mem next = session.buffer(words);
  fill(session.queue, next, words, 7);
  check(clFinish(session.queue));
  check(clWaitForEvents(1, &done));
  clReleaseEvent(done);
  print_and_release(session.queue, result, next);
}

// The gate opens only after the new buffer has been used, so waiting for the old one would hang.
void user_event_gate() {
  Session session;
  cl_command_queue other = session.new_queue();
  cl_mem result = session.buffer_of(words, 0);
  cl_mem ones = session.buffer_of(words, 1);
  cl_event gate = clCreateUserEvent(session.context, nullptr);
  check(clEnqueueCopyBuffer(session.queue, ones, result, 0, 0, words * sizeof(cl_uint), 1, &gate,
                            nullptr));
  release({ones});
  cl_mem next = session.buffer_of(words, 3);
  fill(other, next, words, 7);
  check(clFinish(other));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  print_and_release(session.queue, result, next);
  clReleaseEvent(gate);
  clReleaseCommandQueue(other);
}

void sub_buffer_outlives_parent() {
  const Session session;
  cl_mem parent = session.buffer_of(1024, 1);
  cl_mem part = sub_buffer(parent, 1024, words * sizeof(cl_uint));
  release({parent});
  print_and_release(session.queue, part, session.buffer_of(1024, 7));
}

void images_of_all_sides() {
  const Session session;
  for (std::size_t count = 0; count < 2000; ++count) {
    release({image(session.context,
                   {CL_MEM_OBJECT_IMAGE2D, 100 + count * 37 % 293, 100 + count * 91 % 307})});
  }
}

void svm_beside_a_held_queue() {
  const Session session;
  void* const held = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 4096, 0);
  cl_event gate = clCreateUserEvent(session.context, nullptr);
  const cl_uint zero = 0;
  check(clEnqueueSVMMemFill(session.queue, held, &zero, sizeof zero, 4096, 1, &gate, nullptr));
  for (int count = 0; count < 200; ++count) {
    clSVMFree(session.context, clSVMAlloc(session.context, CL_MEM_READ_WRITE, 1 << 20, 0));
  }
  check(clSetUserEventStatus(gate, CL_COMPLETE));
}

void contents_under_host_flags() {
  Session session;
  cl_mem result = release_in_flight(session, session.queue);
  std::vector<cl_uint> sevens(words, 7);
  print_and_release(
      session.queue, result,
      session.buffer(words, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY, sevens.data()));
}

void context_revived() {
  cl_device_id device = test_device();
  cl_context context = nullptr;
  cl_mem ones = nullptr;
  {
    const Session session;
    context = session.context;
    ones = session.buffer_of(words, 1);
  }
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  check(clEnqueueMigrateMemObjects(queue, 1, &ones, 0, 0, nullptr, nullptr));
  cl_mem next = clCreateBuffer(context, 0, words * sizeof(cl_uint), nullptr, nullptr);
  fill(queue, next, words, 7);
  print_and_release(queue, ones, next);
  clReleaseCommandQueue(queue);
}

// With one worker thread, a pool that waited for the device here would wait for itself.
void made_in_callback() {
  Session session;
  cl_mem result = release_in_flight(session, session.queue);
  static std::promise<cl_mem> made;
  const auto make = [](cl_event /*event*/, cl_int /*status*/, void* owner) {
    made.set_value(static_cast<Session*>(owner)->buffer(words * 100000));
  };
  cl_event done = nullptr;
  check(clEnqueueMarkerWithWaitList(session.queue, 0, nullptr, &done));
  check(clSetEventCallback(done, CL_COMPLETE, make, &session));
  check(clFlush(session.queue));
  cl_mem next = made.get_future().get();
  fill(session.queue, next, words, 7);
  print_and_release(session.queue, result, next);
  clReleaseEvent(done);
}

// As OpenCV does, a callback hands a buffer over, and the next allocation releases it first. The
// callback takes as many milliseconds as TACTUS_TEST_CALLBACK_MS says.
void released_after_callback() {
  Session session;
  static std::atomic<cl_mem> finished;
  const auto hand_over = [](cl_event /*event*/, cl_int /*status*/, void* buffer) {
    const char* const delay = std::getenv("TACTUS_TEST_CALLBACK_MS");
    std::this_thread::sleep_for(std::chrono::milliseconds(delay != nullptr ? std::stoi(delay) : 0));
    finished = static_cast<cl_mem>(buffer);
  };
  const auto allocate = [&](std::size_t size) {
    if (cl_mem old = finished.exchange(nullptr)) {
      release({old});
    }
    return session.buffer(size);
  };
  for (cl_uint round = 0; round < 3; ++round) {
    cl_mem large = allocate(words * 100000);
    cl_mem result = session.buffer_of(words, round);
    session.add_late(session.queue, result, large, words, long_delay);
    cl_event done = nullptr;
    check(clEnqueueMarkerWithWaitList(session.queue, 0, nullptr, &done));
    check(clSetEventCallback(done, CL_COMPLETE, hand_over, large));
    check(round % 2 == 0 ? clFinish(session.queue) : clWaitForEvents(1, &done));
    clReleaseEvent(done);
    release({allocate(words), allocate(words), result});
  }
}

void static_destructor() {
  static const struct Holder {
    Session session;
    cl_mem kept = session.buffer_of(words, 1);

    ~Holder() {
      clReleaseMemObject(kept);
    }
  } holder;
  print_and_release(holder.session.queue, holder.session.buffer_of(words, 1),
                    holder.session.buffer_of(words, 7));
}

void threads() {
  Session session;
  session.program();
  std::array<unsigned long, 4> totals{};
  std::vector<std::jthread> workers;
  workers.reserve(totals.size());
  for (cl_uint worker = 0; worker < totals.size(); ++worker) {
    workers.emplace_back([&session, &totals, worker] {
      cl_command_queue queue = session.new_queue();
      cl_mem total = session.buffer_of(words, 0);
      for (cl_uint round = 0; round < 200; ++round) {
        cl_mem term = session.buffer(words * (1 + round % 3));
        fill(queue, term, words, worker + round);
        session.add_late(queue, term, total, words, 200);
        release({term});
      }
      totals.at(worker) = sum(queue, total, words);
      release({total});
      clReleaseCommandQueue(queue);
    });
  }
  workers.clear();
  std::printf("%lu %lu %lu %lu\n", totals[0], totals[1], totals[2], totals[3]);
}

/// Two pipelines with a queue each. They either hold their buffers at once, or each does its frame
/// while the other has yet to wait for its own.
template <bool AtOnce>
void two_pipelines() {
  const Session session;
  std::barrier turn(2);
  const auto pipeline = [&](int own) {
    cl_command_queue queue = session.new_queue();
    for (int half = 0; half < 80; ++half) {
      if (AtOnce || half % 2 == own) {
        check(clFinish(queue));
        cl_mem frame = session.buffer(1000 * words);
        fill(queue, frame, words, 1);
        if (AtOnce) {
          turn.arrive_and_wait();
        }
        release({frame});
      }
      turn.arrive_and_wait();
    }
    check(clFinish(queue));
    clReleaseCommandQueue(queue);
  };
  const std::jthread other(pipeline, 1);
  pipeline(0);
}

void use_once(const Session& session, std::size_t size_words) {
  cl_mem buffer = session.buffer(size_words);
  fill(session.queue, buffer, words, 1);
  std::printf("%lu\n", sum(session.queue, buffer, words));
  release({buffer});
}

constexpr std::size_t mib_words = 262144;

void growing_sizes() {
  const Session session;
  for (std::size_t mib = 1; mib <= 30; ++mib) {
    use_once(session, mib * mib_words);
  }
}

void many_contexts() {
  for (int round = 0; round < 4; ++round) {
    use_once(Session(), 8 * mib_words);
  }
}

void two_contexts() {
  std::array<Session, 2> sessions;
  for (int round = 0; round < 3; ++round) {
    for (Session& session : sessions) {
      overwrite_from(session, session.queue, session.queue);
    }
  }
}

void tiny_buffers() {
  const Session session;
  std::vector<cl_mem> buffers(5000);
  unsigned long total = 0;
  for (cl_uint round = 0; round < 2; ++round) {
    for (cl_uint index = 0; index < buffers.size(); ++index) {
      buffers[index] = session.buffer_of(1 + index % 3, index + round);
    }
    for (cl_mem buffer : buffers) {
      total = total * 3 + sum(session.queue, buffer, 1);
      release({buffer});
    }
  }
  std::printf("%lu\n", total);
}

// With POCL_MEMORY_LIMIT=1, no buffer may have more than 256 MiB.
void above_the_largest_buffer() {
  const Session session;
  std::array<cl_mem, 3> buffers{};
  for (cl_mem& buffer : buffers) {
    buffer = session.buffer(100 * mib_words);
    fill(session.queue, buffer, words, 1 + (&buffer - buffers.data()));
  }
  for (cl_mem buffer : buffers) {
    std::printf("%lu\n", sum(session.queue, buffer, words));
    release({buffer});
  }
}

// The child has none of the driver's threads, so anything that waits for a command would hang.
void forks() {
  Session session;
  cl_mem result = release_in_flight(session, session.queue);
  cl_mem next = session.buffer(words);
  fill(session.queue, next, words, 7);
  // So that no thread of the driver holds a lock at the fork.
  check(clFinish(session.queue));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  if (::fork() == 0) {
    ::alarm(20);
    release({next, result, session.buffer_of(words, 9)});
    ::_exit(0);
  }
  int status = 0;
  ::wait(&status);
  check(status);
  print_and_release(session.queue, result, next);
}

void asks_for_more() {
  const Session session;
  use_once(session, mib_words);
  cl_int code = CL_SUCCESS;
  const std::size_t bytes = 8 * mib_words * sizeof(cl_uint);
  cl_mem more = clCreateBuffer(session.context, 0, bytes, nullptr, &code);  // site: more
  std::printf("%d\n", code);
  if (more != nullptr) {
    release({more});
  }
}

// Undefined behaviour, which a pool brings to light.
void reads_unwritten() {
  const Session session;
  cl_mem first = session.buffer(10 * mib_words);
  fill(session.queue, first, words, 5);
  check(clFinish(session.queue));
  release({first});
  cl_mem second = session.buffer(10 * mib_words);
  std::printf("%lu\n", sum(session.queue, second, words));
  release({second});
}

// The extension is that of tests/faults/vendor_layer.cpp. It writes a buffer whose memory an
// earlier owner's kernel is still reading.
void unknown_extension() {
  Session session;
  cl_command_queue other = session.new_queue();
  cl_mem result = release_in_flight(session, session.queue);
  cl_mem next = session.buffer(words);
  cl_platform_id platform = nullptr;
  check(clGetDeviceInfo(session.device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                        nullptr));
  void* const found = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueRecordingQCOM");
  if (found == nullptr) {
    std::puts("no layers");
    std::exit(0);
  }
  const auto replay =
      reinterpret_cast<cl_int (*)(cl_command_queue, cl_mem, cl_uint, std::size_t)>(found);
  check(replay(other, next, 7, words * sizeof(cl_uint)));
  check(clFinish(other));
  print_and_release(session.queue, result, next);
  release({session.buffer(words)});
  clReleaseCommandQueue(other);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"same_queue", same_queue},
                       {"other_queue", other_queue},
                       {"out_of_order", out_of_order},
                       {"initial_contents", initial_contents},
                       {"unused_owner_between", unused_owner_between},
                       {"blocking_write_between", blocking_write_between},
                       {"queue_released_first", queue_released_first},
                       {"user_event_gate", user_event_gate},
                       {"sub_buffer_outlives_parent", sub_buffer_outlives_parent},
                       {"images_of_all_sides", images_of_all_sides},
                       {"svm_beside_a_held_queue", svm_beside_a_held_queue},
                       {"contents_under_host_flags", contents_under_host_flags},
                       {"context_revived", context_revived},
                       {"made_in_callback", made_in_callback},
                       {"released_after_callback", released_after_callback},
                       {"static_destructor", static_destructor},
                       {"threads", threads},
                       {"pipelines_in_turn", two_pipelines<false>},
                       {"pipelines_at_once", two_pipelines<true>},
                       {"growing_sizes", growing_sizes},
                       {"many_contexts", many_contexts},
                       {"two_contexts", two_contexts},
                       {"tiny_buffers", tiny_buffers},
                       {"above_the_largest_buffer", above_the_largest_buffer},
                       {"forks", forks},
                       {"unknown_extension", unknown_extension},
                       {"asks_for_more", asks_for_more},
                       {"reads_unwritten", reads_unwritten}});
}
