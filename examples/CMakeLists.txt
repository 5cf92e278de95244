set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Ordinary OpenCL programs, built with line information as `tactus report` likes it.
foreach(name legacy_camera legacy_filter)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tactus_opencl_headers OpenCL::OpenCL)
  target_compile_options(${name} PRIVATE -g)
endforeach()

add_executable(camera_frame camera_frame.cpp)
add_executable(thermostat thermostat.cpp)
add_executable(echo_c echo.c)
# With -O3, so that the CPU's controllers are vectorised as their users would have them.
foreach(name kalman motors mpc)
  add_executable(${name} ${name}/${name}.cpp)
  target_compile_options(${name} PRIVATE -O3)
endforeach()
foreach(name camera_frame echo_c kalman motors mpc thermostat)
  target_link_libraries(${name} PRIVATE Tactus::tactus)
endforeach()

find_library(CLBLAST_LIBRARY clblast)
if(CLBLAST_LIBRARY AND NOT TACTUS_SANITIZE)
  add_executable(clblast_controller clblast_controller.cpp)
  target_link_libraries(clblast_controller
                        PRIVATE Tactus::tactus tactus_opencl_headers OpenCL::OpenCL ${CLBLAST_LIBRARY})
endif()

if(TARGET CUDA::cublas)
  tactus_nvcc(cublas_controller.o cublas_controller.cu -c)
  add_executable(cublas_controller cublas_controller.o)
  set_target_properties(cublas_controller PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(cublas_controller PRIVATE Tactus::tactus CUDA::cublas CUDA::cudart_static)
endif()
