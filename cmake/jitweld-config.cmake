# find_package(jitweld [COMPONENTS mpi]) gives jitweld::jitweld, and also jitweld::mpi if that is
# installed and MPI is found. Naming the component makes its absence an error.

# The prefix is found from this folder, which may have been reached by a link such as /lib.
get_filename_component(_jitweld_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_jitweld_folder}/jitweld-targets.cmake")

if(NOT TARGET jitweld::mpi AND EXISTS "${_jitweld_folder}/jitweld-mpi-targets.cmake")
  # FindMPI looks only in the languages that the project has enabled.
  if(CMAKE_C_COMPILER_LOADED)
    set(_jitweld_language C)
  else()
    set(_jitweld_language CXX)
  endif()
  find_package(MPI QUIET COMPONENTS ${_jitweld_language})
  if(MPI_${_jitweld_language}_FOUND)
    include("${_jitweld_folder}/jitweld-mpi-targets.cmake")
    set_property(TARGET jitweld::mpi APPEND PROPERTY INTERFACE_LINK_LIBRARIES MPI::MPI_${_jitweld_language})
  endif()
  unset(_jitweld_language)
endif()
unset(_jitweld_folder)

foreach(_jitweld_component IN LISTS jitweld_FIND_COMPONENTS)
  if(TARGET jitweld::${_jitweld_component})
    set(jitweld_${_jitweld_component}_FOUND TRUE)
  elseif(jitweld_FIND_REQUIRED_${_jitweld_component})
    set(jitweld_FOUND FALSE)
    set(jitweld_NOT_FOUND_MESSAGE "There is no component \"${_jitweld_component}\". The only \
optional one is \"mpi\", which needs jitweld_mpi to be installed and MPI to be found.")
  endif()
endforeach()
