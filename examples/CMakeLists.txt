# An ordinary OpenCL program, built with line information as `tactus report` likes it.
add_executable(legacy_filter legacy_filter.cpp)
target_link_libraries(legacy_filter PRIVATE tactus_opencl_headers OpenCL::OpenCL)
target_compile_options(legacy_filter PRIVATE -g)

add_executable(thermostat thermostat.cpp)
target_link_libraries(thermostat PRIVATE Tactus::tactus)

set_target_properties(legacy_filter thermostat PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
