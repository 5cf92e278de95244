# By itself, because `tactus` reads it too.
tactus_module(resident SOURCES record/resident.cpp)

tactus_module(record
  SOURCES record/call_stack.cpp record/cards.cpp record/content_digest.cpp
          record/cuda_measurement.cpp record/cuda_stage.cpp record/frame_rules.cpp
          record/intern_tables.cpp record/live_table.cpp record/meter.cpp
          record/opencl_stage.cpp record/part_file.cpp record/python_code.cpp
          record/python_stack.cpp record/quick_unwinder.cpp record/recorder.cpp
  USES tactus_interpose tactus_resident)
# Otherwise position-independent code does not inline a function that has a public name.
target_compile_options(tactus_record PRIVATE -fno-semantic-interposition)

tactus_module(analyze
  SOURCES analyze/behaviour.cpp analyze/buffer_history.cpp analyze/call_sites.cpp
          analyze/charges.cpp analyze/distribution.cpp analyze/frames.cpp analyze/holders.cpp
          analyze/names.cpp analyze/phases.cpp
          analyze/symbolizer.cpp analyze/timeline.cpp analyze/usage.cpp analyze/whole_memory.cpp
          findings/findings.cpp findings/kernels.cpp findings/ledger.cpp
          findings/lifetimes.cpp findings/peak.cpp findings/suppressions.cpp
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
          report/report.cpp report/text_report.cpp report/whole_report.cpp
  USES tactus_analyze)

# The page's parts go into the program, so that it needs no files beside it.
file(READ report/page/body.html page_body)
file(READ report/page/script.js page_script)
file(READ report/page/style.css page_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             report/page/body.html report/page/script.js report/page/style.css)
configure_file(report/page/page_parts.hpp.in report/page_parts.hpp @ONLY)
target_include_directories(tactus_report PRIVATE "${PROJECT_BINARY_DIR}")
