# Examples and tests that use CUDA's libraries are built where its toolkit is. The product needs none.
# nvcc is called as a plain command, so that CUDA need not be a language of the project.

if(NOT CMAKE_CROSSCOMPILING AND NOT TACTUS_SANITIZE)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
if(NOT TARGET CUDA::cublas)
  message(STATUS "Without CUDA's toolkit and cuBLAS: their examples and tests will not be built")
endif()

# tactus_nvcc(OUTPUT SOURCE OPTION...) makes a file in the current binary folder. A card runs its PTX.
function(tactus_nvcc output source)
  add_custom_command(OUTPUT ${output}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++20 -O2 -ccbin "${CMAKE_CXX_COMPILER}" ${ARGN}
            -I "${PROJECT_SOURCE_DIR}" -I "${PROJECT_SOURCE_DIR}/include" -MD -MF ${output}.d
            -o ${output} "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
    DEPENDS ${source} DEPFILE ${output}.d VERBATIM)
endfunction()
