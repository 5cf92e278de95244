# Ordinary OpenCL programs, built with line information as `tactus report` likes it.
foreach(name legacy_camera legacy_filter)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tactus_opencl_headers OpenCL::OpenCL)
  target_compile_options(${name} PRIVATE -g)
endforeach()

add_executable(thermostat thermostat.cpp)
target_link_libraries(thermostat PRIVATE Tactus::tactus)

set_target_properties(legacy_camera legacy_filter thermostat PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
