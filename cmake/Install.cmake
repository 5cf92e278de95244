include(CMakePackageConfigHelpers)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/Tactus")

install(TARGETS tactus_cli EXPORT TactusTargets)
install(TARGETS tactus_inject LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/tactus")
if(TARGET tactus_clang)
  install(TARGETS tactus_clang RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/tactus")
  install(FILES "${CLANG_OPENCL_HEADER}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/tactus")
else()
  # A helper that was built on another machine and put into this build.
  install(PROGRAMS "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tactus/tactus-clang"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/tactus" OPTIONAL)
  install(FILES "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tactus/opencl-c-base.h"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/tactus" OPTIONAL)
endif()
install(TARGETS tactus EXPORT TactusTargets)
install(DIRECTORY include/tactus TYPE INCLUDE)
install(DIRECTORY examples/ DESTINATION "${CMAKE_INSTALL_DATADIR}/tactus/examples"
        PATTERN CMakeLists.txt EXCLUDE)
install(EXPORT TactusTargets NAMESPACE Tactus:: DESTINATION "${package_directory}")
install(FILES cmake/TactusConfig.cmake cmake/TactusRewrite.cmake DESTINATION "${package_directory}")

write_basic_package_version_file("${PROJECT_BINARY_DIR}/TactusConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/TactusConfigVersion.cmake"
        DESTINATION "${package_directory}")
