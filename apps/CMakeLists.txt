add_library(tactus_inject MODULE
  inject/as_gpu.cpp inject/call_watch.cpp inject/chain.cpp
  inject/cuda_driver.cpp inject/cuda_entries.cpp
  inject/dlsym_hook.cpp inject/harmless_functions.cpp inject/imports.cpp inject/layer.cpp
  inject/loader_search.cpp inject/markers.cpp inject/preload.cpp inject/rebind.cpp)
target_link_libraries(tactus_inject PRIVATE tactus_record tactus_pool tactus_multidevice
                      tactus_sharing)
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include)
target_compile_definitions(tactus_inject PRIVATE TACTUS_HAS_NVTX=$<BOOL:${NVTX_INCLUDE_DIR}>)
if(NVTX_INCLUDE_DIR)
  # After the system's folders, because a toolkit has OpenCL's headers too.
  set_source_files_properties(inject/markers.cpp
                              PROPERTIES COMPILE_OPTIONS "-idirafter;${NVTX_INCLUDE_DIR}")
else()
  message(STATUS "Without NVTX's headers: traces will not have its ranges")
endif()
# nodelete: a loader may close its layers while the driver still holds our callbacks.
target_link_options(tactus_inject PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map"
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--gc-sections)
if(TACTUS_SANITIZE)
  set_source_files_properties(inject/dlsym_hook.cpp inject/rebind.cpp
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
else()
  # A guest must not bring a second C++ runtime into the program's global scope.
  target_link_options(tactus_inject PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,defs)
endif()
# The ways in for OpenCL and CUDA are alike, and in one unit would find each other's private names.
set_target_properties(tactus_inject PROPERTIES
  UNITY_BUILD OFF
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tactus")

# By itself, so that the fuzzer can reach it.
tactus_module(compile_commands SOURCES workflows/sources/compile_commands.cpp USES tactus_formats)

tactus_module(workflows
  SOURCES workflows/graphs/deadlines.cpp workflows/graphs/graph_input.cpp
          workflows/kernels/analysis.cpp workflows/kernels/classification.cpp
          workflows/kernels/core_scaling.cpp workflows/kernels/kernel_input.cpp
          workflows/kernels/argument_text.cpp workflows/kernels/traced_kernels.cpp
          workflows/loops/loop_gates.cpp workflows/loops/loop_options.cpp
          workflows/loops/loop_run.cpp workflows/loops/sample_writer.cpp
          workflows/loops/tasks_run.cpp workflows/multidevice/multidevice_options.cpp
          workflows/multidevice/multidevice_run.cpp workflows/optimizing/comparison.cpp
          workflows/optimizing/optimize.cpp workflows/optimizing/trials.cpp
          workflows/planning/planning.cpp workflows/pooling/pool_run.cpp
          workflows/pooling/sub_buffer_worker.cpp workflows/probing/probe_policy.cpp
          workflows/probing/probe_worker.cpp workflows/probing/profiles.cpp
          workflows/process/child.cpp workflows/process/injection.cpp
          workflows/process/replayed_input.cpp workflows/process/request_server.cpp
          workflows/process/standard_streams.cpp workflows/process/stop_signal.cpp
          workflows/reporting/gates.cpp workflows/reporting/iteration_samples.cpp
          workflows/reporting/untouched.cpp
          workflows/rewriting/rewrite.cpp workflows/running/run.cpp
          workflows/sharing/mps.cpp workflows/sharing/sharing_run.cpp
          workflows/sharing/urgent_record.cpp workflows/sources/source_files.cpp
          workflows/tracing/page_prefaulter.cpp workflows/tracing/part_watcher.cpp
          workflows/tracing/resident_sampler.cpp
          workflows/tracing/trace_keeper.cpp workflows/tracing/trace_run.cpp
          workflows/wcet/wcet.cpp
  USES tactus_allocprobe tactus_compile_commands tactus_plan tactus_report tactus_resident
       tactus_rtexec tactus_sensors tactus_sub_buffer_check tactus_wcet Threads::Threads)
target_compile_definitions(tactus_workflows PRIVATE
  TACTUS_INJECT_PATH="${libraries_from_programs}/tactus/$<TARGET_FILE_NAME:tactus_inject>")

tactus_module(doctor
  SOURCES doctor/installation.cpp doctor/loaders.cpp doctor/real_time.cpp doctor/sensors.cpp
          doctor/sharing.cpp
  USES tactus_rtexec tactus_sensors tactus_workflows)

add_executable(tactus_cli
  cli/common/output.cpp cli/graph/graph_command.cpp cli/graph/schedule_command.cpp
  cli/help/completion.cpp cli/help/examples.cpp cli/help/manual_page.cpp
  cli/kernels/analyze_command.cpp cli/kernels/classify_command.cpp cli/kernels/scale_command.cpp
  cli/loop/compare_command.cpp cli/loop/loop_command.cpp cli/loop/loop_output.cpp
  cli/loop/schedule_output.cpp cli/loop/tasks_command.cpp cli/loop/times_output.cpp cli/main.cpp
  cli/pool/comparison_output.cpp cli/pool/multidevice_output.cpp cli/pool/optimize_command.cpp
  cli/pool/plan_command.cpp cli/pool/pool_output.cpp cli/pool/run_command.cpp
  cli/pool/sharing_output.cpp
  cli/probe/probe_command.cpp cli/rewrite/rewrite_command.cpp cli/system/devices_command.cpp
  cli/system/doctor_command.cpp cli/trace/report_command.cpp cli/trace/trace_command.cpp
  cli/wcet/wcet_command.cpp)
target_link_libraries(tactus_cli PRIVATE tactus_doctor tactus_workflows CLI11::CLI11)
target_compile_definitions(tactus_cli PRIVATE TACTUS_VERSION="${PROJECT_VERSION}")
set_target_properties(tactus_cli PROPERTIES OUTPUT_NAME tactus EXPORT_NAME cli)
add_executable(Tactus::cli ALIAS tactus_cli)
add_dependencies(tactus_cli tactus_inject)

# A sanitized program may not run at all where it is built, and a foreign one needs an emulator.
if(NOT TACTUS_SANITIZE AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_custom_command(TARGET tactus_cli POST_BUILD
                     COMMAND tactus_cli __manual "${PROJECT_BINARY_DIR}/tactus.1" VERBATIM)
endif()

if(TARGET tactus_analysis)
  add_executable(tactus_clang clang/main.cpp)
  target_link_libraries(tactus_clang PRIVATE tactus_analysis tactus_host tactus_rewrite)
  set(helper_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tactus")
  set_target_properties(tactus_clang PROPERTIES OUTPUT_NAME tactus-clang
                                                RUNTIME_OUTPUT_DIRECTORY "${helper_folder}")
  # Beside the helper, which then needs only Clang's libraries.
  configure_file("${CLANG_OPENCL_HEADER}" "${helper_folder}/opencl-c-base.h" COPYONLY)
  add_dependencies(tactus_cli tactus_clang)
  add_dependencies(tactus tactus_clang)
endif()
