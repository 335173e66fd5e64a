# Sets PROJECT_VERSION and its parts from the public header. project(VERSION) would also give this
# version to a parent project that has none.
set(version_header ${PROJECT_SOURCE_DIR}/include/jitweld_version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
foreach(part MAJOR MINOR PATCH)
  file(STRINGS ${version_header} definition REGEX "^#define JW_VERSION_${part} ")
  string(REGEX MATCH "[0-9]+" PROJECT_VERSION_${part} "${definition}")
endforeach()
set(PROJECT_VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
