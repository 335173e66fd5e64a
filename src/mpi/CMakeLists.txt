add_library(jitweld_mpi SHARED ${unless_linked} mpi.c)
add_library(jitweld::mpi ALIAS jitweld_mpi)
# jitweld-config.cmake finds MPI again, in the language of the project that asks.
target_link_libraries(jitweld_mpi PUBLIC jitweld $<BUILD_INTERFACE:MPI::MPI_C>)
# In C++, <mpi.h> would otherwise need the library of MPI's withdrawn C++ bindings.
target_compile_definitions(jitweld_mpi INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
jitweld_shared_library(jitweld_mpi)
set_target_properties(jitweld_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN)
