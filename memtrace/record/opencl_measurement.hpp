#pragma once

// Readings round the OpenCL calls that may take memory other than a buffer's.

#include "core/device/opencl/query.hpp"
#include "core/interpose/opencl/context_facts.hpp"
#include "core/interpose/seen_handles.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// `Stage` has the static members next() and recorder(). Install these hooks last.
template <typename Stage>
class MeasurementHooks {
 public:
  static void install(opencl::Dispatch& table) {
    using opencl::Dispatch;
    state = new State{table};
    table.clCreateContext = create_context;
    table.clCreateContextFromType = [](auto properties, cl_device_type type, auto... rest) {
      attempt([&] { read_before_context(opencl::devices_of(Stage::next(), properties, type)); });
      return note_context(state->inner.clCreateContextFromType(properties, type, rest...),
                          "clCreateContextFromType");
    };
    table.clReleaseContext = release_context;
    table.clCreateCommandQueue = create_queue<&Dispatch::clCreateCommandQueue>;
    table.clCreateCommandQueueWithProperties =
        create_queue<&Dispatch::clCreateCommandQueueWithProperties>;
    table.clBuildProgram = [](cl_program program, auto... rest) {
      return measure_build(context_of(program), "clBuildProgram",
                           [&] { return state->inner.clBuildProgram(program, rest...); });
    };
    table.clCompileProgram = [](cl_program program, auto... rest) {
      return measure_build(context_of(program), "clCompileProgram",
                           [&] { return state->inner.clCompileProgram(program, rest...); });
    };
    table.clLinkProgram = [](cl_context context, auto... rest) {
      return measure_build(context, "clLinkProgram",
                           [&] { return state->inner.clLinkProgram(context, rest...); });
    };
    table.clCreateProgramWithBinary = [](auto... arguments) {
      return Stage::recorder().time_call(trace::CallKind::load, "clCreateProgramWithBinary", [&] {
        return state->inner.clCreateProgramWithBinary(arguments...);
      });
    };
    // PoCL compiles every kernel of a program when it is asked for the binaries.
    table.clGetProgramInfo = [](cl_program program, cl_program_info key, auto... rest) {
      const auto ask = [&] { return state->inner.clGetProgramInfo(program, key, rest...); };
      return key == CL_PROGRAM_BINARY_SIZES || key == CL_PROGRAM_BINARIES
                 ? Stage::recorder().time_call(trace::CallKind::other, "clGetProgramInfo", ask)
                 : ask();
    };
    table.clReleaseKernel = [](cl_kernel kernel) {
      state->launched.remove(kernel);
      return state->inner.clReleaseKernel(kernel);
    };
  }

  /// For a command that the driver has accepted, and that has been recorded. A buffer is committed
  /// at its first use, or later if that command has to wait.
  static void enqueued(const Command& command, bool has_first_use) {
    if (meter().has_cards()) {
      if (command.kernel != nullptr && !state->launched.contains(command.kernel)) {
        note_first_launch(command);
      }
      if (has_first_use || command.blocking) {
        meter().read_if_at_peak();
      }
    }
    meter().read_if_due();
  }

 private:
  struct State {
    opencl::Dispatch inner;
    SeenHandles launched;
    std::atomic<std::uint64_t> largest_private_bytes{0};
  };

  static Meter& meter() {
    return Stage::recorder().meter();
  }

  static auto measure_build(cl_context context, const char* name, auto build) {
    return meter().measure({trace::Cause::compiler, context, name}, [&] {
      return Stage::recorder().time_call(trace::CallKind::build, name, build);
    });
  }

  /// The meter reads only the counters of devices that it watches. Without this reading, a
  /// process's first context would be charged with all that the process held before it.
  static void read_before_context(std::span<const cl_device_id> devices) {
    for (const cl_device_id& device : devices) {
      attempt([&] { meter().watch(opencl::facts_of(Stage::next(), {&device, 1}), false); });
    }
    meter().read();
  }

  static cl_context create_context(const cl_context_properties* properties, cl_uint count,
                                   const cl_device_id* devices,
                                   void (*notify)(const char*, const void*, std::size_t, void*),
                                   void* data, cl_int* code) {
    read_before_context({devices, devices != nullptr ? count : 0});
    return note_context(
        state->inner.clCreateContext(properties, count, devices, notify, data, code),
        "clCreateContext");
  }

  static cl_context note_context(cl_context context, const char* call_name) {
    if (context != nullptr) {
      attempt([&] {
        const ContextFacts facts = opencl::facts_of(Stage::next(), context);
        Stage::recorder().context_made(context, facts);
        meter().watch(facts, true);
        meter().add_context(context, facts);
        state->largest_private_bytes = 0;
        meter().read({trace::Cause::context, context, call_name});
      });
    }
    return context;
  }

  static cl_int release_context(cl_context context) {
    const bool is_last = meter().has_cards() &&
                         device::opencl::query<cl_uint>(Stage::next().clGetContextInfo, context,
                                                        CL_CONTEXT_REFERENCE_COUNT) == 1;
    const cl_int code = state->inner.clReleaseContext(context);
    if (is_last) {
      meter().remove_context(context);
      meter().read({trace::Cause::context_end, context});
    }
    return code;
  }

  template <auto Slot, typename... Rest>
  static cl_command_queue create_queue(cl_context context, Rest... rest) {
    const auto create = [&] { return (state->inner.*Slot)(context, rest...); };
    // On a CPU a queue takes next to nothing, and two readings take ten times as long as making it.
    return meter().has_cards()
               ? meter().measure({trace::Cause::stream, context, "clCreateCommandQueue"}, create)
               : create();
  }

  static cl_context context_of(cl_program program) {
    return device::opencl::query<cl_context>(Stage::next().clGetProgramInfo, program,
                                             CL_PROGRAM_CONTEXT);
  }

  static void note_first_launch(const Command& launch) {
    using device::opencl::query;
    auto* const kernel = static_cast<cl_kernel>(const_cast<void*>(launch.kernel));
    auto* const queue = static_cast<cl_command_queue>(const_cast<void*>(launch.queue));
    const opencl::Dispatch& next = Stage::next();
    auto* const device = query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    const auto bytes =
        query<cl_ulong>(next.clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE);
    state->launched.add(kernel);
    // Some libraries make a kernel for each launch.
    if (bytes > state->largest_private_bytes) {
      state->largest_private_bytes = bytes;
      meter().note_stack_need(query<cl_context>(next.clGetKernelInfo, kernel, CL_KERNEL_CONTEXT),
                              launch.name, bytes, trace::StackDemand::known);
      meter().read();
    }
  }

  static inline State* state = nullptr;
};

}  // namespace tactus::memtrace
