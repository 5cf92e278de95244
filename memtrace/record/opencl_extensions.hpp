#pragma once

// The ways to OpenCL memory that are not the usual calls: vendors' functions, reached by address,
// and objects of other APIs.

#include <atomic>
#include <string_view>

#include "core/interpose/opencl/dispatch.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// `Stage` has the static members next(), recorder() and note(create, flags, allocation).
template <typename Stage>
class ExtensionHooks {
 public:
  static void install(opencl::Dispatch& table) {
    using opencl::Dispatch;
    table.clGetExtensionFunctionAddress = find;
    table.clGetExtensionFunctionAddressForPlatform = find_for_platform;
#define TACTUS_NAME_ONLY(call) name_only<&Dispatch::call>(table.call, #call)
    TACTUS_NAME_ONLY(clCreatePipe);
    TACTUS_NAME_ONLY(clCreateFromGLBuffer);
    TACTUS_NAME_ONLY(clCreateFromGLRenderbuffer);
    TACTUS_NAME_ONLY(clCreateFromGLTexture);
#undef TACTUS_NAME_ONLY
  }

 private:
  using CreateBufferNv = cl_mem(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);

  template <auto Slot, typename... Arguments>
  static void name_only(cl_mem (*&slot)(Arguments...), const char* call) {
    static const char* name = nullptr;
    name = call;
    slot = [](Arguments... arguments) {
      cl_mem memory = (Stage::next().*Slot)(arguments...);
      if (memory != nullptr) {
        Stage::recorder().unknown_call(name);
      }
      return memory;
    };
  }

  static cl_mem create_buffer_nv(cl_context context, cl_mem_flags flags, cl_bitfield vendor_flags,
                                 std::size_t size, void* host, cl_int* code) {
    return Stage::note(
        [&] {
          return real_create_buffer_nv.load()(context, flags, vendor_flags, size, host, code);
        },
        flags,
        {.context = context,
         .size_bytes = size,
         .storage = (flags & CL_MEM_USE_HOST_PTR) != 0 ? trace::Storage::program
                                                       : trace::Storage::special});
  }

  static bool sounds_like_an_allocator(std::string_view name) {
    const auto has = [name](std::string_view part) { return name.find(part) != name.npos; };
    const bool makes_memory =
        name.starts_with("clCreate") && (has("Buffer") || has("Image") || has("From"));
    const bool is_harmless = has("CommandBuffer") || has("Event") || has("Info");
    return (makes_memory || has("Alloc") || has("ImportMemory")) && !is_harmless;
  }

  /// A function of unknown signature cannot be wrapped, so the look-up is all that is seen of it.
  static void* inspect(const char* name, void* function) {
    if (function == nullptr || name == nullptr) {
      return function;
    }
    if (std::string_view(name) == "clCreateBufferNV") {
      auto* const real = reinterpret_cast<CreateBufferNv*>(function);
      CreateBufferNv* known = nullptr;
      if (real_create_buffer_nv.compare_exchange_strong(known, real) || known == real) {
        return reinterpret_cast<void*>(create_buffer_nv);
      }
    }
    if (sounds_like_an_allocator(name)) {
      Stage::recorder().unknown_call(name);
    }
    return function;
  }

  static void* find(const char* name) {
    return inspect(name, Stage::next().clGetExtensionFunctionAddress(name));
  }

  static void* find_for_platform(cl_platform_id platform, const char* name) {
    return inspect(name, Stage::next().clGetExtensionFunctionAddressForPlatform(platform, name));
  }

  static inline std::atomic<CreateBufferNv*> real_create_buffer_nv{nullptr};
};

}  // namespace tactus::memtrace
