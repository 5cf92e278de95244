tactus_module(record
  SOURCES record/call_stack.cpp record/intern_tables.cpp record/opencl_stage.cpp
          record/part_file.cpp record/recorder.cpp
  USES tactus_interpose)

tactus_module(analyze
  SOURCES analyze/call_sites.cpp analyze/symbolizer.cpp analyze/timeline.cpp
          analyze/usage.cpp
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
  SOURCES report/json_report.cpp report/report.cpp report/text_report.cpp
  USES tactus_analyze)
