# What is installed. All that needs MPI is in a component of its own, so the core never does.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jitweld)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(generated ${PROJECT_BINARY_DIR}/to-install)
file(RELATIVE_PATH prefix_from_pkgconfig /${pkgconfig_dir} /)
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})

# A library, with what CMake and pkg-config need to find it.
function(jitweld_install_library target name component)
  install(TARGETS ${target} EXPORT ${name}-targets
          LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-targets NAMESPACE jitweld:: DESTINATION ${package_dir} COMPONENT ${component})
  configure_file(cmake/${name}.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${pkgconfig_dir} COMPONENT ${component})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME jitweld)
jitweld_install_library(jitweld jitweld jitweld)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} PATTERN jitweld_mpi.h EXCLUDE)
install(TARGETS jitweld_command DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES docs/jitweld.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

write_basic_package_version_file(${generated}/jitweld-config-version.cmake
  VERSION ${PROJECT_VERSION} COMPATIBILITY SameMajorVersion)
install(FILES cmake/jitweld-config.cmake ${generated}/jitweld-config-version.cmake
        DESTINATION ${package_dir})

if(has_cuda)
  install(TARGETS jitweld-nvrtc DESTINATION ${private_libdir})
  install(FILES ${PROJECT_BINARY_DIR}/${private_libdir}/jitweld-routines.so DESTINATION ${private_libdir})
endif()

if(has_mpi)
  get_target_property(mpi_cflags jitweld_mpi INTERFACE_COMPILE_DEFINITIONS)
  list(TRANSFORM mpi_cflags PREPEND -D)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
  string(JOIN " " mpi_cflags ${mpi_cflags} ${mpi_includes} ${MPI_C_COMPILE_OPTIONS})
  string(JOIN " " mpi_libs ${MPI_C_LINK_FLAGS} ${MPI_C_LIBRARIES})
  jitweld_install_library(jitweld_mpi jitweld-mpi jitweld-mpi)
  install(FILES include/jitweld_mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT jitweld-mpi)
endif()
