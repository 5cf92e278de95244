tactus_nvcc(kernels.o kernels.cu -c)
add_library(cuda_work_kernels STATIC kernels.o)
set_target_properties(cuda_work_kernels PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(cuda_work_kernels INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(cuda_work_kernels INTERFACE Tactus::tactus CUDA::cublas CUDA::cudart_static)

tactus_nvcc(built.ptx built.cu -ptx)
tactus_nvcc(built.fatbin built.cu -fatbin)
tactus_nvcc(built.cubin built.cu -cubin -arch=sm_90)
add_google_test(cuda_work_tests LABEL device
  SOURCES ahead_test.cpp binary_test.cpp callback_test.cpp built.ptx built.fatbin built.cubin
  USES cuda_work_kernels)
target_compile_definitions(cuda_work_tests PRIVATE TACTUS_BINARIES="${CMAKE_CURRENT_BINARY_DIR}")

add_executable(work_bench ../bench/work_bench.cpp)
target_link_libraries(work_bench PRIVATE cuda_work_kernels)
