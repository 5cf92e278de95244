# Clang and LLVM 16, if they are there. Their own package files fail unless every tool is installed.

set(TACTUS_LLVM_ROOT /usr/lib/llvm-16 CACHE PATH "Where Clang and LLVM 16 are installed")
set(only_there PATHS "${TACTUS_LLVM_ROOT}" NO_DEFAULT_PATH)
find_path(CLANG_INCLUDE_DIR clang/Frontend/CompilerInstance.h ${only_there} PATH_SUFFIXES include)
find_path(LLVM_INCLUDE_DIR llvm/IR/Module.h ${only_there} PATH_SUFFIXES include)
find_library(CLANG_LIBRARY clang-cpp ${only_there} PATH_SUFFIXES lib lib64)
find_library(LLVM_LIBRARY NAMES LLVM-16 LLVM ${only_there} PATH_SUFFIXES lib lib64)
find_file(CLANG_OPENCL_HEADER opencl-c-base.h ${only_there} PATH_SUFFIXES lib/clang/16/include)

if(CLANG_INCLUDE_DIR AND LLVM_INCLUDE_DIR AND CLANG_LIBRARY AND LLVM_LIBRARY AND CLANG_OPENCL_HEADER)
  add_library(tactus_clang_libraries INTERFACE)
  target_include_directories(tactus_clang_libraries SYSTEM INTERFACE "${CLANG_INCLUDE_DIR}"
                                                                     "${LLVM_INCLUDE_DIR}")
  target_link_libraries(tactus_clang_libraries INTERFACE "${CLANG_LIBRARY}" "${LLVM_LIBRARY}")
else()
  message(STATUS "Clang 16's headers are missing, so this build cannot analyse kernels")
endif()
