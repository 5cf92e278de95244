find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(sanitizer_settings
  # Up to GCC 13 the leak check misreads a loaded library's thread-local blocks, and may crash.
  # PoCL's LLVM replaces the signal stack of a thread that builds, which ASan then fails to unmap.
  "ASAN_OPTIONS=intercept_tls_get_addr=0:use_sigaltstack=0"
  "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp:print_suppressions=0"
  "TSAN_OPTIONS=ignore_noninstrumented_modules=1")

function(add_google_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_USES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE TACTUS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS ${test_LABEL} TIMEOUT 1200
                                          ENVIRONMENT "${sanitizer_settings}")
endfunction()

# These need no driver.
add_google_test(unit_tests LABEL unit
  SOURCES unit/base_test.cpp unit/cuda_signature_test.cpp unit/findings_test.cpp
          unit/doctor_test.cpp unit/formats_test.cpp unit/unwinder_test.cpp
          unit/loop_timing_test.cpp unit/memtrace_test.cpp unit/model_test.cpp
          unit/packing_test.cpp unit/partition_test.cpp
          unit/plan_test.cpp unit/pool_test.cpp unit/placement_test.cpp unit/probe_test.cpp
          unit/profile_test.cpp unit/recovery_test.cpp unit/varying_plan_test.cpp
          unit/kernel_text_test.cpp unit/choice_test.cpp unit/tasks_test.cpp unit/wcet_test.cpp
          unit/graph_test.cpp unit/schedule_test.cpp unit/step_plan_test.cpp
          unit/sharing_test.cpp unit/slicing_test.cpp unit/watchdog_test.cpp unit/work_item_ids_test.cpp
          unit/censoring_test.cpp unit/packing_constraints_test.cpp unit/interpose_test.cpp
          unit/memory_workflows_test.cpp unit/timing_workflows_test.cpp
          unit/elements_test.cpp unit/users_work_test.cpp unit/stack_analysis_test.cpp
          unit/ledger_test.cpp unit/inference_test.cpp unit/iterations_test.cpp unit/call_sites_test.cpp
  USES tactus_allocprobe tactus_report tactus_plan tactus_pool tactus_record tactus_rtexec
       tactus_doctor tactus_sharing tactus_sim tactus_wcet tactus_workflows)

add_subdirectory(fuzz)

# These, and all below, use the OpenCL device that TACTUS_TEST_DEVICE names: cl:0 by default.
add_google_test(contract_tests LABEL device
  SOURCES contract/counters.cpp contract/deadline_test.cpp contract/device_test.cpp
          contract/loop_test.cpp contract/resident_test.cpp contract/footprint_test.cpp
          contract/arguments_test.cpp contract/coherence_test.cpp contract/macros_test.cpp
          contract/random_loop.cpp contract/random_loop_test.cpp
          contract/opencl_work_test.cpp contract/users_memory_test.cpp
  USES tactus_rtexec tactus_sim OpenCL::OpenCL)
target_compile_definitions(contract_tests PRIVATE TACTUS_HAS_CLANG=$<TARGET_EXISTS:tactus_clang>)
foreach(counted malloc calloc realloc aligned_alloc pthread_mutex_lock pthread_mutex_trylock
                pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_once __cxa_guard_acquire)
  target_link_options(contract_tests PRIVATE LINKER:--wrap=${counted})
endforeach()

if(TARGET CUDA::cublas)
  add_subdirectory(cuda_work)
endif()

function(add_opencl_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tactus_opencl_headers OpenCL::OpenCL Threads::Threads ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${name} PRIVATE TACTUS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

foreach(host binding_host hostile_host order_host query_host random_host sharing_host split_host trace_host)
  add_opencl_program(${host} hosts/${host}.cpp)
endforeach()
if(NOT TACTUS_SANITIZE)
  add_opencl_program(queue_host hosts/queue_host.cpp)
  set_target_properties(queue_host PROPERTIES ENABLE_EXPORTS ON)
endif()
add_opencl_program(source_host hosts/source_host.cpp)
add_opencl_program(c_work_host hosts/c_work_host.c Tactus::tactus)
add_opencl_program(memory_host hosts/memory_host.c)
target_compile_options(memory_host PRIVATE -g)
add_opencl_program(point_cloud workloads/point_cloud.c)
target_compile_options(point_cloud PRIVATE -g)
# With DWARF 5, addr2line gives a batched source's first function the name of the batch's file.
set_target_properties(point_cloud PROPERTIES UNITY_BUILD OFF)
add_opencl_program(planted_host hosts/planted_host.c ${CMAKE_DL_LIBS})
target_compile_options(planted_host PRIVATE -g)
if(NVTX_INCLUDE_DIR)
  target_compile_options(planted_host PRIVATE -DWITH_NVTX -idirafter "${NVTX_INCLUDE_DIR}")
endif()
add_opencl_program(graph_host hosts/graph_host.c)
find_path(OPENCL_BINDINGS_DIR CL/opencl.hpp)
if(OPENCL_BINDINGS_DIR)
  add_opencl_program(graph_bindings_host hosts/graph_bindings_host.cpp)
endif()
target_compile_options(hostile_host PRIVATE -g)
target_compile_options(order_host PRIVATE -g)
target_compile_options(trace_host PRIVATE -g)

add_executable(dlopen_host hosts/dlopen_host.cpp)
target_link_libraries(dlopen_host PRIVATE tactus_opencl_headers ${CMAKE_DL_LIBS})
add_library(host_plugin MODULE hosts/host_plugin.cpp)
target_link_libraries(host_plugin PRIVATE tactus_opencl_headers OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_include_directories(host_plugin PRIVATE "${PROJECT_SOURCE_DIR}")
set_target_properties(host_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(python_helper MODULE hosts/python_helper.c)
target_link_libraries(python_helper PRIVATE tactus_opencl_headers OpenCL::OpenCL)
target_compile_options(python_helper PRIVATE -g)
set_target_properties(python_helper PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# In a folder of its own, and found only by the programs that are linked to it.
add_library(fake_cuda SHARED fake_cuda/driver.cpp fake_cuda/waits.cpp)
target_include_directories(fake_cuda PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_options(fake_cuda PRIVATE LINKER:-Bsymbolic INTERFACE LINKER:--disable-new-dtags)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/fake_cuda")
foreach(host cuda_host cuda_free_host)
  add_executable(${host} hosts/${host}.cpp)
  target_link_libraries(${host} PRIVATE fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${host} PRIVATE -g)
endforeach()
add_library(handle_library SHARED hosts/handle_library.cpp)
target_link_libraries(handle_library PUBLIC fake_cuda)
set_target_properties(handle_library PROPERTIES OUTPUT_NAME cublas_stand_in
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_library(segment_library SHARED hosts/segment_library.cpp)
target_link_libraries(segment_library PUBLIC fake_cuda)
set_target_properties(segment_library PROPERTIES OUTPUT_NAME c10_cuda_stand_in
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(framework_host hosts/framework_host.cpp)
target_link_libraries(framework_host PRIVATE handle_library segment_library)
target_compile_options(framework_host PRIVATE -g)
add_executable(cuda_import_host hosts/cuda_free_host.cpp)
target_link_libraries(cuda_import_host PRIVATE fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(cuda_import_host PRIVATE IMPORTS_UNKNOWN_FUNCTION)

# One file is both that card's driver and its NVML.
add_library(fake_card SHARED fake_cuda/card.cpp)
target_include_directories(fake_card PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_options(fake_card PRIVATE LINKER:-Bsymbolic)
set_target_properties(fake_card PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/fake_card")
add_custom_command(TARGET fake_card POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink libcuda.so.1 fake_card/libnvidia-ml.so.1)
add_executable(fake_card_host hosts/fake_card_host.cpp)
target_link_libraries(fake_card_host PRIVATE fake_card)
target_compile_options(fake_card_host PRIVATE -g)

add_library(fake_tegra SHARED fake_cuda/tegra.cpp)
target_link_options(fake_tegra PRIVATE LINKER:-Bsymbolic)
set_target_properties(fake_tegra PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/fake_tegra")

add_library(fake_streams SHARED fake_cuda/streams.cpp)
target_link_options(fake_streams PRIVATE LINKER:-Bsymbolic INTERFACE LINKER:--disable-new-dtags)
set_target_properties(fake_streams PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/fake_streams")
add_executable(fake_streams_host hosts/fake_streams_host.cpp)
target_link_libraries(fake_streams_host PRIVATE fake_streams)
target_include_directories(fake_streams_host PRIVATE "${PROJECT_SOURCE_DIR}")

# Only compiled. Without a toolkit that has every hooked function, the hooks go unchecked.
find_path(TACTUS_CUDA_HEADERS cudaTypedefs.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include)
set(cuda_version "")
if(TACTUS_CUDA_HEADERS)
  file(STRINGS "${TACTUS_CUDA_HEADERS}/cuda.h" cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()
if(cuda_version GREATER_EQUAL 13000)
  add_library(cuda_abi_check OBJECT cuda_abi/check.cpp)
  target_include_directories(cuda_abi_check PRIVATE "${PROJECT_SOURCE_DIR}")
  target_include_directories(cuda_abi_check SYSTEM PRIVATE "${TACTUS_CUDA_HEADERS}")
else()
  message(STATUS "Without the headers of CUDA 13: the hooks' signatures will not be checked")
endif()

add_opencl_program(endurance_host hosts/endurance_host.cpp fake_cuda)
add_subdirectory(faults)

add_library(pointer_loader SHARED hosts/pointer_loader.cpp)
set_target_properties(pointer_loader PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(pointer_loader PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(pointer_loader PUBLIC "${PROJECT_SOURCE_DIR}")
add_executable(pointer_host hosts/pointer_host.cpp)
target_link_libraries(pointer_host PRIVATE pointer_loader)

add_library(virtual_clock MODULE hosts/virtual_clock.cpp)
set_target_properties(virtual_clock PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Workloads over third-party libraries. Their tests are skipped, saying so, where one is absent.
find_path(VIENNACL_INCLUDE_DIR viennacl/vector.hpp)
if(VIENNACL_INCLUDE_DIR AND NOT TACTUS_SANITIZE)
  add_opencl_program(viennacl_cg workloads/viennacl_cg.cpp)
endif()
if(CLBLAST_LIBRARY AND NOT TACTUS_SANITIZE)
  add_opencl_program(clblast_gemm workloads/clblast_gemm.cpp ${CLBLAST_LIBRARY})
endif()

add_opencl_program(loop_bench bench/loop_bench.cpp tactus_rtexec)
add_opencl_program(launch_bench bench/launch_bench.cpp)
add_opencl_program(predict_bench bench/predict_bench.cpp tactus_access tactus_choice)
add_executable(wcet_bench bench/wcet_bench.cpp)
target_link_libraries(wcet_bench PRIVATE tactus_wcet)
add_executable(schedule_bench bench/schedule_bench.cpp)
target_link_libraries(schedule_bench PRIVATE tactus_schedule)
add_executable(split_bench bench/split_bench.cpp)
target_link_libraries(split_bench PRIVATE Tactus::tactus)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_search_module(STARPU QUIET IMPORTED_TARGET starpu-1.4 starpu-1.3)
endif()
if(STARPU_FOUND)
  add_opencl_program(starpu_bench bench/starpu_bench.cpp tactus_rtexec PkgConfig::STARPU)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_library(idle_opencl SHARED bench/idle_opencl.cpp)
  target_link_libraries(idle_opencl PUBLIC tactus_opencl_headers)
  set_target_properties(idle_opencl PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/idle_opencl")
  add_executable(trace_bench bench/trace_bench.cpp)
  target_link_libraries(trace_bench PRIVATE fake_cuda idle_opencl benchmark::benchmark)
endif()

foreach(suite analyze binding call_sites checks classify cuda_memory cuda_pool cuda_trace deadlines
              doctor errors faults graph install layers limits loop manual multidevice optimize
              own_work page plan pool pooled_kinds probe python report rewrite rewrite_copies
              rewrite_loops rewrite_projects rewrite_safety rewrite_templates saved_files
              schedule scheduled sharing split_safety tasks trace traced_kernels varying_sizes wcet
              tegra whole_memory workloads)
  add_test(NAME e2e_${suite}
           COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/e2e")
  set(settings "TACTUS_BUILD_DIR=${PROJECT_BINARY_DIR}" "TACTUS_PROGRAM=$<TARGET_FILE:tactus_cli>"
               "TACTUS_SANITIZE=${TACTUS_SANITIZE}" ${sanitizer_settings})
  set_tests_properties(e2e_${suite} PROPERTIES LABELS device TIMEOUT 1200 ENVIRONMENT "${settings}")
endforeach()
set_tests_properties(e2e_layers PROPERTIES LABELS unit)
# A GPU's memory counter is shared by all processes.
set_tests_properties(contract_tests e2e_cuda_memory e2e_cuda_trace e2e_optimize e2e_probe
                     PROPERTIES RUN_SERIAL ON)
