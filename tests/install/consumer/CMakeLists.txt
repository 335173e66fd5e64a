# A user's project. It fetches Jitweld from REPOSITORY, or else finds it with the arguments REQUEST.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

# Gives NAME=VALUE for each cache variable that a subproject has no business to set.
function(list_shared_settings result)
  get_directory_property(names CACHE_VARIABLES)
  list(FILTER names EXCLUDE REGEX "JITWELD|jitweld")
  # CMake's own modules cache what they find, whoever calls them.
  list(FILTER names EXCLUDE REGEX
       "^(FETCHCONTENT|GIT_|CMAKE_HAVE_|FIND_PACKAGE|MPI|ZLIB|PKG_CONFIG|prefix_result)")
  set(settings "")
  foreach(name ${names})
    list(APPEND settings "${name}=$CACHE{${name}}")
  endforeach()
  set(${result} ${settings} PARENT_SCOPE)
endfunction()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(jitweld GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  list_shared_settings(before)
  FetchContent_MakeAvailable(jitweld)
  list_shared_settings(changed)
  list(REMOVE_ITEM changed ${before})
  if(changed)
    message(FATAL_ERROR "Jitweld changed its parent's cache: ${changed}")
  endif()
else()
  find_package(jitweld ${REQUEST} REQUIRED)
endif()

add_executable(sum sum.c)
target_link_libraries(sum PRIVATE jitweld::jitweld)

if(WITH_MPI)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks PRIVATE jitweld::mpi)
endif()
