# The next two go into the injected library too.
tactus_module(footprint
  SOURCES access/byte_ranges.cpp access/driver_macros.cpp access/evaluator.cpp access/footprint.cpp
          access/span.cpp
  USES tactus_kernel_text tactus_summary)
tactus_module(select SOURCES select/chooser.cpp select/cuts.cpp select/history.cpp)

tactus_module(spread
  SOURCES spread/cache.cpp spread/device_hooks.cpp spread/event_hooks.cpp spread/fleet.cpp
          spread/job.cpp spread/launch_hooks.cpp spread/launcher.cpp spread/memory_hooks.cpp
          spread/merge.cpp spread/order.cpp spread/planner.cpp spread/program.cpp
          spread/program_hooks.cpp spread/replicas.cpp spread/stage.cpp spread/verification.cpp
  USES tactus_footprint tactus_select tactus_interpose)

tactus_module(access SOURCES access/summaries.cpp access/summary_text.cpp
              USES tactus_footprint tactus_base)

tactus_module(sensors SOURCES select/load.cpp select/power.cpp USES tactus_device)

if(TARGET tactus_clang_libraries)
  tactus_module(analysis
    SOURCES analysis/compile.cpp analysis/expressions.cpp analysis/instruction_mix.cpp
            analysis/macros.cpp analysis/summarise.cpp
    USES tactus_clang_libraries tactus_summary tactus_device)
  tactus_module(host
    SOURCES host/calls.cpp host/expressions.cpp host/interpreter.cpp host/library.cpp host/memory.cpp
            host/objects.cpp host/opencl_model.cpp host/read_program.cpp host/statements.cpp
    USES tactus_syntax tactus_summary tactus_opencl_headers)
endif()

tactus_module(schedule
  SOURCES schedule/annealing.cpp schedule/board.cpp schedule/gantt.cpp schedule/list_schedulers.cpp
          schedule/pair_model.cpp schedule/pairing.cpp schedule/scheduler.cpp schedule/topology.cpp
          schedule/validator.cpp
  USES tactus_formats)

tactus_module(graph
  SOURCES graph/dot.cpp graph/from_commands.cpp graph/from_trace.cpp graph/graph_builder.cpp
          graph/hazards.cpp graph/kernel_effects.cpp
  USES tactus_access tactus_formats)

set(rtexec_uses tactus_device tactus_graph tactus_schedule tactus_select Threads::Threads)
tactus_module(rtexec
  SOURCES api/c_api.cpp api/loop.cpp api/tasks.cpp
          classify/ceilings.cpp classify/classify.cpp classify/roofline.cpp classify/work.cpp
          loop/check_description.cpp loop/check_kernels.cpp loop/choose_technique.cpp
          loop/comparison.cpp loop/engine.cpp loop/parameter_types.cpp loop/watchdog.cpp
          loop/host_side.cpp loop/launch_executor.cpp loop/techniques.cpp loop/trial.cpp
          loop/kernel_uses.cpp loop/testbed.cpp loop/word_reach.cpp loop/workspace.cpp
          memory/coherence.cpp memory/elements.cpp
          plant/linear_plant.cpp
          resident/callable_source.cpp resident/layout.cpp resident/mailbox.cpp
          resident/resident_executor.cpp resident/resident_source.cpp
          scale/scaling.cpp
          scheduled/lane_executor.cpp scheduled/pipeline.cpp scheduled/scheduled.cpp
          scheduled/step_plan.cpp
          spec/loop_spec.cpp spec/step_spec.cpp
          split/choose_partition.cpp split/partition.cpp split/slice_check.cpp split/split_executor.cpp
          tasks/admission.cpp tasks/dispatcher.cpp tasks/sliced_step.cpp tasks/task.cpp
          tasks/task_set.cpp
          timing/floors.cpp timing/histogram.cpp timing/real_time.cpp timing/step_log.cpp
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
