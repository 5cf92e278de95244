# tactus_rewrite(TARGET SOURCES file.cu... [OPTIONS option...])
#
# Adds rewritten copies of generated CUDA files to a target, in place of the files themselves. They are
# made at build time, with the target's include folders and definitions, and again when a file or
# a header beside it changes.
function(tactus_rewrite target)
  cmake_parse_arguments(PARSE_ARGV 1 rewrite "" "" "SOURCES;OPTIONS")
  if(NOT rewrite_SOURCES OR rewrite_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Use: tactus_rewrite(TARGET SOURCES file.cu... [OPTIONS option...])")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tactus_rewrite/${target}")
  set(inputs "")
  set(outputs "")
  set(headers "")
  foreach(source IN LISTS rewrite_SOURCES)
    get_filename_component(input "${source}" ABSOLUTE)
    get_filename_component(name "${input}" NAME)
    get_filename_component(home "${input}" DIRECTORY)
    file(GLOB beside "${home}/*.h" "${home}/*.hpp" "${home}/*.cuh")
    list(APPEND inputs "${input}")
    list(APPEND outputs "${folder}/${name}")
    list(APPEND headers ${beside})
    target_include_directories(${target} PRIVATE "${home}")
  endforeach()
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(defines "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND Tactus::cli rewrite ${inputs} -o "${folder}/" ${rewrite_OPTIONS}
            "-I$<JOIN:${includes},;-I>" "$<$<BOOL:${defines}>:-D$<JOIN:${defines},;-D>>"
    DEPENDS ${inputs} ${headers} Tactus::cli
    COMMENT "Rewriting the generated CUDA of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
endfunction()
