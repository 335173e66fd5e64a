find_package(PkgConfig REQUIRED)
pkg_check_modules(EXAMPLE_TEST_LIBRARIES REQUIRED IMPORTED_TARGET cmocka zlib)

add_executable(test_sgd test_sgd.c ../scratch/scratch.c)
target_link_libraries(test_sgd PRIVATE jitweld PkgConfig::EXAMPLE_TEST_LIBRARIES)
add_dependencies(test_sgd sgd)

foreach(device cpu cuda:0)
    string(REGEX REPLACE ":.*" "" kind ${device})
    add_test(NAME sgd.${kind} COMMAND test_sgd $<TARGET_FILE:sgd>)
    add_test(NAME bench.${kind}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_bench.sh $<TARGET_FILE:bench>)
    set_tests_properties(sgd.${kind} bench.${kind} PROPERTIES
                         ENVIRONMENT JITWELD_DEVICE=${device} SKIP_RETURN_CODE 77 LABELS ${kind})
endforeach()

# The build's own flags go along, since a sanitized library needs a sanitized program.
separate_arguments(c_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
add_test(NAME install
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_install.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
                 ${PROJECT_SOURCE_DIR}/examples/loop.c ${CMAKE_C_COMPILER} ${c_flags})
