# The next two go into the injected library too.
tactus_module(footprint
  SOURCES kernels/access/byte_ranges.cpp kernels/access/driver_macros.cpp kernels/access/evaluator.cpp kernels/access/footprint.cpp
          kernels/access/span.cpp
  USES tactus_kernel_text tactus_summary)
tactus_module(select SOURCES choice/chooser.cpp kernels/slicing/cuts.cpp choice/history.cpp)

tactus_module(spread
  SOURCES multidevice/cache.cpp multidevice/device_hooks.cpp multidevice/event_hooks.cpp multidevice/fleet.cpp
          multidevice/job.cpp multidevice/launch_hooks.cpp multidevice/launcher.cpp multidevice/memory_hooks.cpp
          multidevice/merge.cpp multidevice/order.cpp multidevice/planner.cpp multidevice/program.cpp
          multidevice/program_hooks.cpp multidevice/replicas.cpp multidevice/stage.cpp multidevice/verification.cpp
  USES tactus_footprint tactus_select tactus_interpose)

tactus_module(access SOURCES kernels/access/summaries.cpp kernels/access/summary_text.cpp
              USES tactus_footprint tactus_base)

tactus_module(sensors SOURCES choice/load.cpp choice/power.cpp USES tactus_device)

if(TARGET tactus_clang_libraries)
  tactus_module(analysis
    SOURCES kernels/analysis/compile.cpp kernels/analysis/expressions.cpp kernels/analysis/instruction_mix.cpp
            kernels/analysis/macros.cpp kernels/analysis/summarise.cpp
    USES tactus_clang_libraries tactus_summary tactus_device)
  tactus_module(host
    SOURCES graphs/host_program/calls.cpp graphs/host_program/expressions.cpp graphs/host_program/interpreter.cpp graphs/host_program/library.cpp graphs/host_program/memory.cpp
            graphs/host_program/objects.cpp graphs/host_program/opencl_model.cpp graphs/host_program/read_program.cpp graphs/host_program/statements.cpp
    USES tactus_syntax tactus_summary tactus_opencl_headers)
endif()

tactus_module(schedule
  SOURCES graphs/schedulers/annealing.cpp graphs/schedulers/board.cpp graphs/schedulers/gantt.cpp graphs/schedulers/list_schedulers.cpp
          graphs/schedulers/pair_model.cpp graphs/schedulers/pairing.cpp graphs/schedulers/scheduler.cpp graphs/schedulers/topology.cpp
          graphs/schedulers/validator.cpp
  USES tactus_formats)

tactus_module(graph
  SOURCES graphs/extraction/dot.cpp graphs/extraction/from_commands.cpp graphs/extraction/from_trace.cpp graphs/extraction/graph_builder.cpp
          graphs/extraction/hazards.cpp graphs/extraction/kernel_effects.cpp
  USES tactus_access tactus_formats)

set(rtexec_uses tactus_device tactus_graph tactus_schedule tactus_select Threads::Threads)
tactus_module(rtexec
  SOURCES loop/api/c_api.cpp loop/api/loop.cpp loop/api/tasks.cpp
          bottlenecks/classify/ceilings.cpp bottlenecks/classify/classify.cpp bottlenecks/classify/roofline.cpp bottlenecks/classify/work.cpp
          step/work/check_description.cpp step/work/check_kernels.cpp loop/choose_technique.cpp
          loop/comparison.cpp loop/engine.cpp step/work/parameter_types.cpp step/watchdog.cpp
          loop/host_side.cpp techniques/launch/launch_executor.cpp loop/techniques.cpp step/work/trial.cpp
          step/work/kernel_uses.cpp step/work/testbed.cpp step/work/word_reach.cpp step/work/workspace.cpp
          step/memory/coherence.cpp step/memory/elements.cpp
          loop/plant/linear_plant.cpp
          techniques/resident/callable_source.cpp techniques/resident/layout.cpp techniques/resident/mailbox.cpp
          techniques/resident/resident_executor.cpp techniques/resident/resident_source.cpp
          bottlenecks/scale/scaling.cpp
          techniques/scheduled/lane_executor.cpp techniques/scheduled/pipeline.cpp techniques/scheduled/scheduled.cpp
          techniques/scheduled/step_plan.cpp
          loop/spec/loop_spec.cpp loop/spec/step_spec.cpp
          loop/choose_partition.cpp step/work/partition.cpp techniques/split/slice_check.cpp techniques/split/split_executor.cpp
          loop/tasks/admission.cpp loop/tasks/dispatcher.cpp loop/tasks/sliced_step.cpp loop/tasks/task.cpp
          loop/tasks/task_set.cpp
          step/timing/floors.cpp step/timing/histogram.cpp step/timing/real_time.cpp step/timing/step_log.cpp
  USES ${rtexec_uses})

tactus_module(wcet
  SOURCES wcet/analysis.cpp wcet/censoring.cpp wcet/checks.cpp wcet/clock_steps.cpp wcet/page.cpp
          wcet/quantities.cpp wcet/report.cpp wcet/samples.cpp wcet/table_start.cpp
          wcet/tail_model.cpp wcet/threshold.cpp wcet/totals_watch.cpp
  USES tactus_formats)
target_include_directories(tactus_wcet SYSTEM PRIVATE "${BOOST_MATH_INCLUDE_DIR}")

# The installed library. It is shared so that its users need none of our dependencies' headers.
add_library(tactus SHARED $<TARGET_OBJECTS:tactus_rtexec>)
add_library(Tactus::tactus ALIAS tactus)
target_link_libraries(tactus PRIVATE ${rtexec_uses})
target_link_options(tactus PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(tactus PUBLIC cxx_std_20)
target_include_directories(tactus PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(tactus PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
