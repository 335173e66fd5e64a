cmake_minimum_required(VERSION 3.22)
project(jitweld VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Lazy arrays whose operations fuse into few GPU or CPU kernels")

option(JITWELD_CUDA "Support NVIDIA GPUs, if the CUDA toolkit is found" ON)
option(JITWELD_WERROR "Treat compiler warnings as errors" OFF)
option(JITWELD_TESTS "Build the tests, if cmocka is found" ON)
set(JITWELD_CUDA_ARCHS "" CACHE STRING
    "GPU architectures to build the interpreter for, as in 80;90. Default: this machine's, or the common ones")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
include(GNUInstallDirs)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wno-missing-field-initializers $<$<BOOL:${JITWELD_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
foreach(header uthash xxhash sleef)
  find_path(${header}_INCLUDE_DIR ${header}.h REQUIRED)
  include_directories(SYSTEM ${${header}_INCLUDE_DIR})
endforeach()
find_library(xxhash_LIBRARY xxhash REQUIRED)
find_library(sleef_LIBRARY sleef REQUIRED)

if(JITWELD_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
endif()
if(TARGET CUDA::nvrtc)
  message(STATUS "Jitweld: building for the CPU, and for GPUs with CUDA ${CUDAToolkit_VERSION}")
else()
  message(STATUS "Jitweld: no CUDA toolkit (12.0 or later), so building for the CPU alone")
endif()

add_subdirectory(src)
add_subdirectory(examples)
add_subdirectory(bench)

pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
if(JITWELD_TESTS AND cmocka_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
