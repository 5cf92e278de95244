add_library(tactus_opencl_headers INTERFACE)
target_include_directories(tactus_opencl_headers SYSTEM INTERFACE ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(tactus_opencl_headers INTERFACE
  CL_TARGET_OPENCL_VERSION=300
  CL_USE_DEPRECATED_OPENCL_1_1_APIS
  CL_USE_DEPRECATED_OPENCL_1_2_APIS)

tactus_module(base
  SOURCES base/clock.cpp base/files.cpp base/text_table.cpp base/units.cpp
  USES fmt::fmt)

tactus_module(formats
  SOURCES formats/allocator_model.cpp formats/json_file.cpp formats/plan.cpp formats/profile.cpp
          formats/trace_file.cpp formats/trace_reader.cpp
  USES tactus_base tactus_suballoc nlohmann_json::nlohmann_json)

tactus_module(device
  SOURCES device/catalog.cpp device/device.cpp device/memory_counters.cpp
          device/opencl/api.cpp device/opencl/device.cpp device/opencl/discovery.cpp
          device/opencl/memory.cpp device/opencl/program.cpp device/opencl/queue.cpp
  USES tactus_base tactus_opencl_headers ${CMAKE_DL_LIBS})

tactus_module(sim SOURCES device/sim/allocator.cpp device/sim/device.cpp USES tactus_device)

# The next two go into the injected library, so they use nothing but the C++ library.
tactus_module(suballoc SOURCES suballoc/range_allocator.cpp)

tactus_module(interpose
  SOURCES interpose/guest.cpp interpose/opencl/context_facts.cpp
          interpose/opencl/kernel_table.cpp
  USES tactus_opencl_headers Threads::Threads ${CMAKE_DL_LIBS})
