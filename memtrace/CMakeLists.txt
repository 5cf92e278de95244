# By itself, because `tactus` reads it too.
tactus_module(resident SOURCES record/resident.cpp)

tactus_module(record
  SOURCES record/call_stack.cpp record/cards.cpp record/content_digest.cpp
          record/cuda_measurement.cpp record/cuda_stage.cpp record/frame_rules.cpp
          record/intern_tables.cpp record/live_table.cpp record/meter.cpp record/nvmap_share.cpp
          record/opencl_stage.cpp record/part_file.cpp record/python_code.cpp
          record/python_stack.cpp record/quick_unwinder.cpp record/recorder.cpp
          record/cuda_times.cpp record/opencl_times.cpp record/ranges.cpp
  USES tactus_interpose tactus_resident)
# Otherwise position-independent code does not inline a function that has a public name.
target_compile_options(tactus_record PRIVATE -fno-semantic-interposition)

set(toolkit HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda)
find_path(CUPTI_INCLUDE_DIR cupti.h ${toolkit} PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE_DIR cuda.h ${toolkit} PATH_SUFFIXES include)
set(cupti_version "")
if(CUPTI_INCLUDE_DIR AND CUDA_INCLUDE_DIR)
  file(STRINGS "${CUDA_INCLUDE_DIR}/cuda.h" cupti_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cupti_version "${cupti_version}")
endif()
# By itself, because cuda.h makes macros of the driver's names. CUPTI is opened at run time.
set_source_files_properties(record/cuda_times.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(cupti_version GREATER_EQUAL 12000)
  set_source_files_properties(record/cuda_times.cpp PROPERTIES
    COMPILE_OPTIONS "-idirafter;${CUPTI_INCLUDE_DIR};-idirafter;${CUDA_INCLUDE_DIR}"
    COMPILE_DEFINITIONS "TACTUS_HAS_CUPTI=1;TACTUS_CUPTI_FOLDER=\"${CUPTI_INCLUDE_DIR}/../lib64\"")
else()
  message(STATUS "Without the headers of CUPTI 12 or later: trace --times will serve only OpenCL")
endif()

tactus_module(analyze
  SOURCES analyze/behaviour.cpp analyze/buffer_history.cpp analyze/buffer_users.cpp
          analyze/call_sites.cpp
          analyze/charges.cpp analyze/distribution.cpp analyze/frames.cpp analyze/holders.cpp
          analyze/names.cpp
          analyze/symbolizer.cpp analyze/timeline.cpp analyze/usage.cpp analyze/whole_memory.cpp
          findings/findings.cpp findings/kernels.cpp findings/ledger.cpp
          findings/lifetimes.cpp findings/peak.cpp findings/suppressions.cpp findings/hazards.cpp
          iterations/calls.cpp iterations/causes.cpp iterations/inference.cpp
          iterations/iterations.cpp iterations/loop.cpp iterations/repetition.cpp
          iterations/loop_study.cpp iterations/marked_loops.cpp iterations/thinning.cpp
          iterations/usual_sides.cpp
  USES tactus_formats)

option(TACTUS_USE_LIBDW "Read debug information with libdw where it is installed" ON)
find_package(PkgConfig QUIET)
if(TACTUS_USE_LIBDW AND PkgConfig_FOUND)
  pkg_check_modules(LIBDW QUIET IMPORTED_TARGET libdw)
endif()
# addr2line is always built, so that it is tested on machines that have libdw.
target_sources(tactus_analyze PRIVATE analyze/lines_addr2line.cpp)
if(TACTUS_USE_LIBDW AND LIBDW_FOUND)
  target_sources(tactus_analyze PRIVATE analyze/lines_libdw.cpp)
  target_link_libraries(tactus_analyze PRIVATE PkgConfig::LIBDW)
  target_compile_definitions(tactus_analyze PUBLIC TACTUS_HAS_LIBDW)
else()
  message(STATUS "Without libdw: reports will run addr2line for files and lines")
endif()

tactus_module(report
  SOURCES report/difference.cpp report/html_report.cpp report/json_report.cpp report/perfetto.cpp
          report/report.cpp report/text_report.cpp report/iterations_report.cpp report/whole_report.cpp
  USES tactus_analyze)

# The page's parts go into the program, so that it needs no files beside it.
target_sources(tactus_report PRIVATE report/page_buffers.cpp report/page_series.cpp)
file(READ report/page/body.html page_body)
file(READ report/page/style.css page_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             report/page/body.html report/page/style.css)
set(page_script "")
foreach(part common view chart levels buffers lifetimes iterations latency inspector input summary
             main)
  file(READ report/page/${part}.js text)
  string(APPEND page_script "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${part}.js)
endforeach()
configure_file(report/page/page_parts.hpp.in report/page_parts.hpp @ONLY)
target_include_directories(tactus_report PRIVATE "${PROJECT_BINARY_DIR}")
