add_library(jitweld_mpi SHARED mpi.c)
target_link_libraries(jitweld_mpi PUBLIC jitweld MPI::MPI_C)
target_link_options(jitweld_mpi PRIVATE LINKER:-z,defs)
set_target_properties(jitweld_mpi PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
install(TARGETS jitweld_mpi)
