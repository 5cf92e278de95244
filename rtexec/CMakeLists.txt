tactus_module(rtexec
  SOURCES loop/check_description.cpp loop/choose_technique.cpp
          loop/engine.cpp loop/launch_executor.cpp loop/loop.cpp
          loop/resident_executor.cpp loop/resident_source.cpp loop/workspace.cpp
          memory/coherence.cpp memory/elements.cpp
          split/partition.cpp split/slice_check.cpp split/split_executor.cpp
          timing/histogram.cpp
  USES tactus_device)

# What `tactus loop` adds to the library: spec files and a simulated plant.
tactus_module(loop_spec
  SOURCES plant/linear_plant.cpp spec/loop_spec.cpp
  USES tactus_rtexec tactus_formats)

# The installed library. It is shared so that its users need none of our dependencies' headers.
add_library(tactus SHARED $<TARGET_OBJECTS:tactus_rtexec>)
add_library(Tactus::tactus ALIAS tactus)
target_link_libraries(tactus PRIVATE tactus_device)
target_link_options(tactus PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(tactus PUBLIC cxx_std_20)
target_include_directories(tactus PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(tactus PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
