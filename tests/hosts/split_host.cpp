// Programs for `run --devices`. Each prints what must be the same on one device and on several.

#include <thread>
#include <utility>

#include "tests/hosts/split_kernels.hpp"

namespace {

using namespace host;

constexpr std::size_t n = 64;
constexpr std::size_t words = n * n;

KernelCase named(const std::string& name) {
  const std::vector<KernelCase> cases = kernel_cases(n);
  return *std::ranges::find(cases, name, &KernelCase::name);
}

unsigned long digest(const Words& values) {
  return std::accumulate(values.begin(), values.end(), 0UL,
                         [](auto sum, auto value) { return sum * 1000003 + value; });
}

void print(const char* label, const Words& values) {
  std::printf("%s %lx\n", label, digest(values));
}

// Twice, so that the second launch finds its data on the other device.
void every_kernel() {
  const KernelSession session;
  for (const KernelCase& shape : kernel_cases(n)) {
    const auto buffers = session.upload(make_contents(n, 1));
    check(session.launch(shape, buffers, n));
    check(session.launch(shape, buffers, n));
    print(shape.name.c_str(), session.download(buffers[2], words));
    release({buffers[0], buffers[1], buffers[2]});
  }
}

void iterated_stencil() {
  const KernelSession session;
  auto buffers = session.upload(make_contents(n, 1));
  for (int step = 0; step < 100; ++step) {
    check(session.launch(named("stencil2"), buffers, n));
    std::swap(buffers[0], buffers[2]);
  }
  print("stencil", session.download(buffers[0], words));
}

void change_by_map(const KernelSession& session, cl_mem memory, std::size_t word) {
  cl_int code = CL_SUCCESS;
  void* const mapped =
      clEnqueueMapBuffer(session.queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, word * 4, 4, 0,
                         nullptr, nullptr, &code);
  check(code);
  ++*static_cast<cl_uint*>(mapped);
  check(clEnqueueUnmapMemObject(session.queue, memory, mapped, 0, nullptr, nullptr));
}

/// Launches among other commands, on whole buffers, sub-buffers and one over the host's memory.
unsigned long random_program(const KernelSession& session, unsigned seed) {
  std::mt19937 random(seed);
  Words hosts(words, seed);
  cl_mem parent = session.buffer_of(2 * words, 9);
  const auto first = session.upload(make_contents(n, seed));
  std::vector<cl_mem> buffers{
      first[0], first[2], session.buffer(words, CL_MEM_USE_HOST_PTR, hosts.data()),
      sub_buffer(parent, 0, 4 * words), sub_buffer(parent, 4 * words, 4 * words)};
  unsigned long seen = 0;
  for (int step = 0; step < 150; ++step) {
    std::ranges::shuffle(buffers, random);
    const std::size_t word = random() % (words - 100);
    const std::array names{"axpy", "guarded", "scatter", "stencil2", "grid_stride", "histogram"};
    switch (random() % 9) {
      case 0:
        check(clEnqueueWriteBuffer(session.queue, buffers[0], CL_TRUE, 4 * word, sizeof step, &step,
                                   0, nullptr, nullptr));
        break;
      case 1:
        check(clEnqueueCopyBuffer(session.queue, buffers[0], buffers[1], 0, 4 * word, 400, 0,
                                  nullptr, nullptr));
        break;
      case 2:
        fill(session.queue, buffers[0], word + 1, step);
        break;
      case 3:
        change_by_map(session, buffers[0], word);
        break;
      case 4:
        seen += digest(session.download(step % 2 == 0 ? parent : buffers[0], word + 1));
        break;
      default:
        check(session.launch(named(names.at(random() % names.size())),
                             {buffers[0], first[1], buffers[1]}, n));
    }
  }
  for (cl_mem memory : buffers) {
    seen += digest(session.download(memory, words));
    release({memory});
  }
  release({parent, first[1]});
  return seen;
}

void random_programs() {
  const KernelSession session;
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::printf("%lx\n", random_program(session, seed));
  }
}

void threads() {
  const std::array<KernelSession, 2> sessions;
  // PoCL can abort when two threads compile one kernel at once.
  std::array<unsigned long, 2> seen{random_program(sessions[0], 1), random_program(sessions[1], 1)};
  std::thread other([&] { seen[1] += random_program(sessions[1], 1); });
  seen[0] += random_program(sessions[0], 1);
  other.join();
  std::printf("%lx %lx\n", seen[0], seen[1]);
}

void events() {
  KernelSession session;
  cl_command_queue other =
      std::exchange(session.queue, session.new_queue(CL_QUEUE_PROFILING_ENABLE));
  const auto buffers = session.upload(make_contents(n, 1));
  const cl_uint value = 5;
  cl_event filled = nullptr;
  check(clEnqueueFillBuffer(other, buffers[0], &value, 4, 0, 4 * words, 0, nullptr, &filled));
  check(clFlush(other));
  cl_event done = nullptr;
  check(session.launch(named("spin"), buffers, 20'000, filled, &done));
  check(clWaitForEvents(1, &done));
  cl_command_type type = 0;
  cl_command_queue queue = nullptr;
  std::array<cl_ulong, 4> times{};
  check(clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr));
  check(clGetEventInfo(done, CL_EVENT_COMMAND_QUEUE, sizeof(void*), &queue, nullptr));
  for (cl_uint index = 0; index < times.size(); ++index) {
    check(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_QUEUED + index, 8, &times.at(index),
                                  nullptr));
  }
  std::printf("%x %d %d %d\n", type, queue == session.queue, std::ranges::is_sorted(times),
              times[3] > times[2] + 10'000);
  check(clReleaseEvent(done));

  cl_event gate = clCreateUserEvent(session.context, nullptr);
  check(session.launch(named("axpy"), buffers, n, gate));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(session.launch(named("axpy"), buffers, n));

  for (const std::size_t items : {33, 1 << 20}) {
    const KernelCase wrong{"axpy", 1, {std::max(words, items), 1, 1}, {items, 1, 1}};
    std::printf("%d\n", session.launch(wrong, buffers, n));
  }
  for (const char* name : {"axpy", "blocks"}) {
    KernelCase open = named(name);
    open.local[0] = 0;
    check(session.launch(open, buffers, n));
  }
  print("out", session.download(buffers[2], words));
  // Last, and never used before: on NVIDIA a new object of a used kernel was accepted unset.
  cl_kernel unset = clCreateKernel(session.kernels, "gemv", nullptr);
  std::printf("%d\n", clEnqueueNDRangeKernel(session.queue, unset, 1, nullptr, &words, nullptr, 0,
                                             nullptr, nullptr));
}

// It keeps its binary in the working folder, as OpenCV and PyOpenCL do in theirs.
void cached_binary() {
  KernelSession session;
  std::ifstream cached("kernels.bin");
  std::vector<unsigned char> binary(std::istreambuf_iterator<char>(cached), {});
  std::size_t size = binary.size();
  if (binary.empty()) {
    check(clGetProgramInfo(session.kernels, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
    binary.resize(size);
    unsigned char* place = binary.data();
    check(clGetProgramInfo(session.kernels, CL_PROGRAM_BINARIES, sizeof place, &place, nullptr));
    std::ofstream("kernels.bin") << std::string(binary.begin(), binary.end());
  }
  const unsigned char* start = binary.data();
  clReleaseProgram(session.kernels);
  session.kernels = clCreateProgramWithBinary(session.context, 1, &session.device, &size, &start,
                                              nullptr, nullptr);
  check(clBuildProgram(session.kernels, 1, &session.device, "", nullptr, nullptr));
  const auto buffers = session.upload(make_contents(n, 1));
  check(session.launch(named("axpy"), buffers, n));
  print("out", session.download(buffers[2], words));
}

// Ways to need results that a split has left on another device, or a source that has changed.
void traps() {
  KernelSession session;
  const auto buffers = session.upload(make_contents(n, 1));
  cl_command_queue other = session.new_queue();
  check(session.launch(named("axpy"), buffers, n));
  cl_event gate = clCreateUserEvent(session.context, nullptr);
  const cl_uint value = 5;
  check(clEnqueueFillBuffer(other, buffers[2], &value, 4, 0, 4 * words, 1, &gate, nullptr));
  print("before the fill", session.download(buffers[2], words));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(other));

  check(session.launch(named("axpy"), buffers, n));
  gate = clCreateUserEvent(session.context, nullptr);
  cl_event slow = nullptr;
  check(session.launch(named("spin"), session.upload(make_contents(n, 2)), 5000, nullptr, &slow));
  const auto open = [](cl_event /*event*/, cl_int /*status*/, void* data) {
    clSetUserEventStatus(static_cast<cl_event>(data), CL_COMPLETE);
  };
  check(clSetEventCallback(slow, CL_COMPLETE, open, gate));
  print("beside a callback", session.download(buffers[2], words));
  check(clWaitForEvents(1, &gate));

  const char* text = R"(#include "step.h"
      kernel void axpy(global uint* a, global uint* b, global uint* out, int n) {
        out[get_global_id(0)] += STEP;
      }
      kernel void blocks(global uint* a, global uint* b, global uint* out, int n) {
        if (get_group_id(0) == 0) out[get_local_id(0)] += 1;
      })";
  std::array<cl_program, 2> programs{};
  for (std::size_t step = 0; step < programs.size(); ++step) {
    std::ofstream("step.h") << "#define STEP " << step + 1 << '\n';
    programs.at(step) = clCreateProgramWithSource(session.context, 1, &text, nullptr, nullptr);
    check(clBuildProgram(programs.at(step), 1, &session.device, "-I.", nullptr, nullptr));
  }
  for (cl_program program : programs) {
    clReleaseProgram(std::exchange(session.kernels, program));
    check(session.launch(named("axpy"), buffers, n));
  }
  for (const std::size_t local : {128, 0}) {
    check(session.launch(named("axpy"), buffers, n));
    check(session.launch({"blocks", 1, {words, 1, 1}, {local, 1, 1}}, buffers, n));
  }
  print("after a header has changed", session.download(buffers[2], words));
}

void wants_gpu() {
  cl_int code = CL_SUCCESS;
  cl_context context =
      clCreateContextFromType(nullptr, CL_DEVICE_TYPE_GPU, nullptr, nullptr, &code);
  check(code);
  cl_device_type type = 0;
  check(clGetDeviceInfo(test_device(), CL_DEVICE_TYPE, sizeof type, &type, nullptr));
  std::printf("%d\n", type == CL_DEVICE_TYPE_GPU);
  check(clReleaseContext(context));
}

// Runs of one short launch, between long ones that use its results and take its inputs away.
void repeats() {
  const KernelSession session;
  const auto buffers = session.upload(make_contents(n, 1));
  cl_kernel brief = session.bind(named("axpy"), buffers, n);
  for (int round = 0; round < 20; ++round) {
    for (int step = 0; step < 50; ++step) {
      const std::size_t items = step < 40 ? words : 64;
      check(clEnqueueNDRangeKernel(session.queue, brief, 1, nullptr, &items, nullptr, 0, nullptr,
                                   nullptr));
    }
    check(session.launch(named("spin"), {buffers[2], buffers[1], buffers[0]}, 2000));
  }
  clReleaseKernel(brief);
  print("out", session.download(buffers[0], words));
}

void long_launches() {
  const KernelSession session;
  const auto buffers = session.upload(make_contents(n, 1));
  for (int step = 0; step < 120; ++step) {
    check(session.launch(named("spin"), buffers, 2000));
  }
  print("out", session.download(buffers[2], words));
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"every_kernel", every_kernel},
                       {"iterated_stencil", iterated_stencil},
                       {"random_programs", random_programs},
                       {"threads", threads},
                       {"events", events},
                       {"cached_binary", cached_binary},
                       {"traps", traps},
                       {"repeats", repeats},
                       {"wants_gpu", wants_gpu},
                       {"long_launches", long_launches}});
}
