# Builds each c and cpp block of the manual as a program, and runs each page's programs as a test.
include(Blocks.cmake)

enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_C_FLAGS}") # a sanitized library needs a sanitized program
add_compile_options(-Werror -O0)

add_executable(docs_has_gpu has_gpu.c)
target_link_libraries(docs_has_gpu PRIVATE jitweld)
add_custom_target(docs_programs DEPENDS docs_has_gpu)
set(run_blocks ${CMAKE_CURRENT_SOURCE_DIR}/run_blocks.sh $<TARGET_FILE:docs_has_gpu>)

function(add_skipped_test name)
  add_test(NAME ${name} COMMAND sh -c "exit ${SKIPPED}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${SKIPPED})
endfunction()

function(add_block name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library} m)
  add_dependencies(docs_programs ${name})
endfunction()

function(add_page page)
  get_filename_component(topic ${page} NAME_WE)
  string(TOLOWER docs_${topic} test)
  extract_blocks(${page} ${CMAKE_CURRENT_BINARY_DIR}/${test} sources)
  set(programs "")
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    file(STRINGS ${source} needs_mpi REGEX "#include <jitweld_mpi\\.h>")
    if(NOT needs_mpi)
      add_block(${name} ${source} jitweld)
      list(APPEND programs $<TARGET_FILE:${name}>)
    elseif(TARGET jitweld_mpi)
      add_block(${name} ${source} jitweld_mpi)
      run_on_every_device(${name} off ${run_blocks} --mpiexec ${MPIEXEC_EXECUTABLE}
                          $<TARGET_FILE:${name}>)
    else()
      add_skipped_test(${name})
    endif()
  endforeach()
  if(programs)
    run_on_every_device(${test} off ${run_blocks} ${programs})
  endif()
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page ${pages})
  add_page(${page})
endforeach()

function(add_python_test name)
  if(JITWELD_PYTHON)
    add_test(NAME ${name} COMMAND ${JITWELD_PYTHON} -B ${ARGN})
  else()
    add_skipped_test(${name})
  endif()
endfunction()

add_python_test(docs_links ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py ${pages})
add_python_test(docs_reference_is_fresh ${PROJECT_SOURCE_DIR}/scripts/reference.py --check)

set(libraries $<TARGET_FILE:jitweld>)
if(TARGET jitweld_mpi)
  list(APPEND libraries $<TARGET_FILE:jitweld_mpi>)
endif()
add_test(NAME docs_reference_is_complete
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_reference.sh
                 ${PROJECT_SOURCE_DIR}/docs/reference.md ${libraries})
