# Ordinary OpenCL programs, built with line information as `tactus report` likes it.
foreach(name legacy_camera legacy_filter)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tactus_opencl_headers OpenCL::OpenCL)
  target_compile_options(${name} PRIVATE -g)
endforeach()

add_executable(thermostat thermostat.cpp)
add_executable(echo_c echo.c)
# With -O3, so that the CPU's controllers are vectorised as their users would have them.
foreach(name kalman motors mpc)
  add_executable(${name} ${name}/${name}.cpp)
  target_compile_options(${name} PRIVATE -O3)
endforeach()
foreach(name echo_c kalman motors mpc thermostat)
  target_link_libraries(${name} PRIVATE Tactus::tactus)
endforeach()

set_target_properties(echo_c kalman legacy_camera legacy_filter motors mpc thermostat PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
