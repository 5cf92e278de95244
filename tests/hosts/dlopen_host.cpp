// Makes one buffer of 1024 bytes without linking OpenCL. Usage: dlopen_host loader|plugin LIBRARY

#include <CL/cl.h>
#include <dlfcn.h>

#include <string_view>

#define FIND(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

extern "C" int run_plugin();

namespace {

int use_loader(void* library) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  FIND(clGetPlatformIDs)(1, &platform, nullptr);
  FIND(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = FIND(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_mem buffer = FIND(clCreateBuffer)(context, 0, 1024, nullptr, nullptr);
  const cl_int code = FIND(clReleaseMemObject)(buffer);
  FIND(clReleaseContext)(context);
  const bool errors_are_its_own =
      dlerror() == nullptr && dlsym(library, "clNoSuchFunction") == nullptr && dlerror() != nullptr;
  return code == CL_SUCCESS && errors_are_its_own ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  void* const library = argc == 3 ? dlopen(argv[2], RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (library == nullptr) {
    return 2;
  }
  return std::string_view(argv[1]) == "plugin" ? FIND(run_plugin)() : use_loader(library);
}
