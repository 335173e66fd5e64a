# jitweld_amalgamate(NAME HEADER [DEFINITION...]) makes NAME, in the build folder, from a header of src/kernels.
function(jitweld_amalgamate name header)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Amalgamate.cmake)
  add_custom_command(
    OUTPUT ${name}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DINPUT=${header} -DOUTPUT=${name}
            "-DDEFINITIONS=${ARGN}" -P ${script}
    DEPENDS ${kernel_sources} ${script}
    VERBATIM)
endfunction()

# jitweld_embed(SOURCE NAME...) writes the C file behind device/embedded.h, for files of the build folder.
function(jitweld_embed source)
  set(bytes "")
  set(entries "")
  foreach(name ${ARGN})
    string(MAKE_C_IDENTIFIER ${name} symbol)
    string(APPEND bytes "EMBED(${symbol}, \"${CMAKE_CURRENT_BINARY_DIR}/${name}\");\n")
    string(APPEND entries "    {\"${name}\", ${symbol}, ${symbol}_end},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.c.in ${source} @ONLY)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_BINARY_DIR}/ OUTPUT_VARIABLE paths)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${source} PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()
