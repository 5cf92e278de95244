find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python3_FOUND)
  # The hint is where pip puts it.
  find_package(pybind11 2.9 CONFIG QUIET HINTS "${Python3_SITELIB}/pybind11")
endif()
if(NOT pybind11_FOUND)
  set(severity STATUS)
  if(SKBUILD)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "Without pybind11 and the headers of Python 3.10 or later: no Python module")
  return()
endif()

set(TACTUS_PYTHON_DIR
    "lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages"
    CACHE STRING "Where the Python package is installed, under the prefix")
set(package "${TACTUS_PYTHON_DIR}/tactus")
set(libraries "${CMAKE_INSTALL_LIBDIR}")
if(SKBUILD)
  # A wheel has the library inside the package.
  set(package tactus)
  set(libraries tactus/lib)
  install(TARGETS tactus LIBRARY DESTINATION "${libraries}" COMPONENT python NAMELINK_SKIP)
  if(TARGET tactus_clang)
    install(TARGETS tactus_clang RUNTIME DESTINATION "${libraries}/tactus" COMPONENT python)
    install(FILES "${CLANG_OPENCL_HEADER}" DESTINATION "${libraries}/tactus" COMPONENT python)
  endif()
endif()

Python3_add_library(tactus_python MODULE WITH_SOABI conversion.cpp dlpack.cpp module.cpp)
target_link_libraries(tactus_python PRIVATE Tactus::tactus pybind11::headers)
target_include_directories(tactus_python PRIVATE "${PROJECT_SOURCE_DIR}")
cmake_path(RELATIVE_PATH libraries BASE_DIRECTORY "${package}" OUTPUT_VARIABLE libraries_from_package)
set_target_properties(tactus_python PROPERTIES
  OUTPUT_NAME _native
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python/tactus"
  INSTALL_RPATH "$ORIGIN/${libraries_from_package}")
if(TARGET tactus_clang)
  add_dependencies(tactus_python tactus_clang)
endif()

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
target_compile_definitions(tactus_python PRIVATE TACTUS_HAS_DLPACK=$<BOOL:${DLPACK_INCLUDE_DIR}>)
if(DLPACK_INCLUDE_DIR)
  target_include_directories(tactus_python SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
else()
  message(STATUS "Without DLPack's header: Python takes device memory only by its address")
endif()

# The package can be imported from the build's folder `python`.
foreach(name __init__.py _native.pyi descriptions.py device_memory.py loops.py lowering.py py.typed
             results.py)
  configure_file(tactus/${name} "${PROJECT_BINARY_DIR}/python/tactus/${name}" COPYONLY)
  install(FILES tactus/${name} DESTINATION "${package}" COMPONENT python)
endforeach()
install(TARGETS tactus_python LIBRARY DESTINATION "${package}" COMPONENT python)
