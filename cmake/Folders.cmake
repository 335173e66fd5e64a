# The folders of an installation, all relative to its prefix so that it can be moved. The build
# folder has the same layout, because the library finds its private files relative to itself.
if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
endif()
if(JITWELD_INSTALL)
  include(GNUInstallDirs)
else()
  set(CMAKE_INSTALL_BINDIR bin)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
foreach(folder CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_MANDIR)
  if(IS_ABSOLUTE "${${folder}}")
    cmake_path(RELATIVE_PATH ${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  endif()
endforeach()

set(private_libdir ${CMAKE_INSTALL_LIBDIR}/jitweld)
file(RELATIVE_PATH libdir_from_bindir /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})

# Builds a target's file in that folder of the layout. The generator expression keeps a
# multi-configuration generator from adding a folder of its own.
function(jitweld_place target folder)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${folder}>
    RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${folder}>)
endfunction()
