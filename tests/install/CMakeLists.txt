enable_language(CXX)

# The C compiler links it, with the flags of a sanitized library.
add_executable(test_cpp test_cpp.cpp)
target_link_libraries(test_cpp PRIVATE test_support stdc++)
set_target_properties(test_cpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF LINKER_LANGUAGE C)
run_on_every_device(cpp off test_cpp)

add_executable(write_bands write_bands.c ../examples/bands.c ../scratch/scratch.c)
target_link_libraries(write_bands PRIVATE PkgConfig::cmocka ZLIB::ZLIB)

# The build's own flags go along, since a sanitized library needs a sanitized program.
set(environment
    "CMAKE=${CMAKE_COMMAND}" "CPACK=${CMAKE_CPACK_COMMAND}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
    "CC=${CMAKE_C_COMPILER}" "CFLAGS=${CMAKE_C_FLAGS}" "BUILD=${PROJECT_BINARY_DIR}"
    "LIBDIR=${CMAKE_INSTALL_LIBDIR}" "VERSION=${PROJECT_VERSION}" "HAS_MPI=${has_mpi}"
    "HAS_CUDA=${has_cuda}" "MPIEXEC=${MPIEXEC_EXECUTABLE}" ${mpi_environment})

# The remaining arguments are the script's.
function(add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE ${SKIPPED} TIMEOUT 600)
endfunction()

add_script_test(install_headers_gcc test_headers.sh gcc g++ ${MPI_C_INCLUDE_DIRS})
add_script_test(install_headers_clang test_headers.sh clang clang++ ${MPI_C_INCLUDE_DIRS})
add_script_test(install_moved test_install.sh)
add_script_test(install_subproject test_subproject.sh)
add_script_test(install_tarball test_package.sh tarball $<TARGET_FILE:write_bands>)
add_script_test(install_deb test_package.sh deb $<TARGET_FILE:write_bands>)

add_custom_target(update_exports)
foreach(library jitweld jitweld_mpi)
  if(TARGET ${library})
    set(arguments $<TARGET_FILE:${library}> ${CMAKE_CURRENT_SOURCE_DIR}/lib${library}.exports)
    add_script_test(install_exports_${library} exports.sh compare ${arguments})
    add_custom_target(update_exports_${library}
                      ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh update ${arguments} VERBATIM)
    add_dependencies(update_exports update_exports_${library})
  endif()
endforeach()
