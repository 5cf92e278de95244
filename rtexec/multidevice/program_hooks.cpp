// Follows the program's sources, binaries, kernels and arguments.

#include <span>

#include "core/device/opencl/query.hpp"
#include "rtexec/multidevice/cache.hpp"
#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {
namespace {

using device::opencl::query;

constexpr std::string_view source_kind = "source1";

cl_program from_source(cl_context context, cl_uint count, const char** texts,
                       const std::size_t* lengths, cl_int* code) {
  cl_program made = next().clCreateProgramWithSource(context, count, texts, lengths, code);
  if (made != nullptr) {
    run_bookkeeping([&] {
      summary::Request text;
      for (cl_uint index = 0; index < count; ++index) {
        const bool has_length = lengths != nullptr && lengths[index] != 0;
        text.source += has_length ? std::string_view(texts[index], lengths[index]) : texts[index];
      }
      text.source.resize(std::min(text.source.find('\0'), text.source.size()));
      state().programs.add(made, std::make_shared<ProgramRecord>(ProgramRecord{context, text}));
    });
  }
  return made;
}

std::string_view bytes_of(const unsigned char* binary, std::size_t size) {
  return {reinterpret_cast<const char*>(binary), size};
}

std::optional<summary::Request> source_of(std::string_view binary) try {
  const auto known = read_cached(state().device_set.channel, source_kind, binary);
  return known ? std::optional(summary::decode_request(*known)) : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

cl_program from_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                       const std::size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                       cl_int* code) {
  cl_program made =
      next().clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, code);
  if (made != nullptr) {
    run_bookkeeping([&] {
      state().programs.add(made, std::make_shared<ProgramRecord>(ProgramRecord{
                                     context, source_of(bytes_of(*binaries, *sizes)), true}));
    });
  }
  return made;
}

// Before the driver, whose callback may already make kernels.
cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* data) {
  const auto record = state().programs.find(program);
  if (record == nullptr || !record->text) {
    return next().clBuildProgram(program, count, devices, options, notify, data);
  }
  const std::shared_ptr<BuiltProgram> earlier = record->built;
  run_bookkeeping([&] {
    summary::Request text = *record->text;
    if (!record->is_from_binary) {
      text.options = options != nullptr ? options : "";
      text.folder = working_folder();
    }
    record->built.reset(
        new BuiltProgram{{state().device_set, state().primary_queue_in(record->context), text,
                          record->is_from_binary}});
    // Now, since the program may rewrite those files for its next build.
    if (record->built->program.may_include_files()) {
      const auto order_lock = state().order.lock_launch_order();
      record->built->program.analyse_once();
    }
  });
  const cl_int code = next().clBuildProgram(program, count, devices, options, notify, data);
  if (code != CL_SUCCESS) {
    record->built = earlier;
  }
  return code;
}

// This is how a program fills its own cache, from which it will load next time.
cl_int get_info(cl_program program, cl_program_info key, std::size_t room, void* value,
                std::size_t* size) {
  const cl_int code = next().clGetProgramInfo(program, key, room, value, size);
  if (code == CL_SUCCESS && key == CL_PROGRAM_BINARIES && value != nullptr) {
    run_bookkeeping([&] {
      const auto record = state().programs.find(program);
      const unsigned char* const binary = *static_cast<unsigned char**>(value);
      const auto bytes =
          query<std::size_t>(next().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
      if (record && record->built && binary != nullptr && bytes > 0) {
        write_cached(state().device_set.channel, source_kind, bytes_of(binary, bytes),
                     summary::encode(record->built->program.text()));
      }
    });
  }
  return show_primary(code, key == CL_PROGRAM_DEVICES ? value : nullptr);
}

void add_kernel(cl_kernel kernel, cl_program program) {
  const auto record = state().programs.find(program);
  KernelRecord made{
      device::opencl::query_text(next().clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
      record ? record->built : nullptr};
  made.obstacle = record && record->is_from_binary
                      ? "it came as a binary whose source has not been seen; empty the program's "
                        "own kernel cache, and run it under --devices again"
                      : "it was linked, or made from something other than source";
  made.arguments.resize(query<cl_uint>(next().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  state().kernels.add(kernel, std::make_shared<KernelRecord>(std::move(made)));
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  cl_uint own_count = 0;
  cl_uint* const made = count != nullptr ? count : &own_count;
  const cl_int code = next().clCreateKernelsInProgram(program, room, kernels, made);
  if (code == CL_SUCCESS && kernels != nullptr) {
    for (cl_kernel kernel : std::span(kernels, *made)) {
      run_bookkeeping([&] { add_kernel(kernel, program); });
    }
  }
  return code;
}

cl_int set_argument(cl_kernel kernel, cl_uint place, std::size_t size, const void* value) {
  const cl_int code = next().clSetKernelArg(kernel, place, size, value);
  if (const auto record = state().kernels.find(kernel); record && code == CL_SUCCESS) {
    run_bookkeeping([&] {
      const std::string_view bytes(static_cast<const char*>(value), value != nullptr ? size : 0);
      Argument& argument = record->arguments.at(place);
      if (!argument.is_set || argument.size != size || argument.bytes != bytes) {
        argument = {true, size, std::string(bytes)};
        record->repeat.allowed = 0;
      }
    });
  }
  return code;
}

cl_int tie(cl_kernel kernel, cl_int code) {
  if (const auto record = state().kernels.find(kernel); record && code == CL_SUCCESS) {
    record->built = nullptr;
    record->repeat.allowed = 0;
    record->obstacle = "it uses shared virtual memory";
  }
  return code;
}

}  // namespace

void install_program_hooks(opencl::Dispatch& table) {
  table.clCreateProgramWithSource = from_source;
  table.clCreateProgramWithBinary = from_binary;
  table.clBuildProgram = build;
  table.clGetProgramInfo = get_info;
  table.clRetainProgram = [](cl_program program) {
    return opencl::if_accepted(next().clRetainProgram(program),
                               [&] { state().programs.retain(program); });
  };
  table.clReleaseProgram = [](cl_program program) {
    state().programs.release(program);
    return next().clReleaseProgram(program);
  };
  table.clCreateKernel = [](cl_program program, const char* name, cl_int* code) {
    cl_kernel made = next().clCreateKernel(program, name, code);
    if (made != nullptr) {
      run_bookkeeping([&] { add_kernel(made, program); });
    }
    return made;
  };
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = [](cl_kernel original, cl_int* code) {
    cl_kernel made = next().clCloneKernel(original, code);
    if (const auto record = state().kernels.find(original); record && made != nullptr) {
      run_bookkeeping([&] {
        state().kernels.add(made,
                            std::make_shared<KernelRecord>(KernelRecord{
                                record->name, record->built, record->obstacle, record->arguments}));
      });
    }
    return made;
  };
  table.clRetainKernel = [](cl_kernel kernel) {
    return opencl::if_accepted(next().clRetainKernel(kernel),
                               [&] { state().kernels.retain(kernel); });
  };
  table.clReleaseKernel = [](cl_kernel kernel) {
    state().kernels.release(kernel);
    return next().clReleaseKernel(kernel);
  };
  table.clSetKernelArg = set_argument;
  table.clSetKernelArgSVMPointer = [](cl_kernel kernel, auto... rest) {
    return tie(kernel, next().clSetKernelArgSVMPointer(kernel, rest...));
  };
  table.clSetKernelExecInfo = [](cl_kernel kernel, auto... rest) {
    return tie(kernel, next().clSetKernelExecInfo(kernel, rest...));
  };
}

}  // namespace tactus::multidevice
