# The NVRTC helper, the module of routines, and the GPU's interpreters: one build step for each kind
# and architecture.
# Appends what the library should embed to `embedded`.

add_executable(jitweld-nvrtc device/cuda/nvrtc_main.c)
target_include_directories(jitweld-nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(jitweld-nvrtc PRIVATE NVRTC_SONAME="libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}")
target_link_libraries(jitweld-nvrtc PRIVATE ${CMAKE_DL_LIBS})
get_filename_component(cuda_library_dir ${CUDA_nvrtc_LIBRARY} DIRECTORY)
# An RPATH, unlike a RUNPATH, also serves the library that NVRTC itself opens.
target_link_options(jitweld-nvrtc PRIVATE LINKER:--disable-new-dtags)
set_target_properties(jitweld-nvrtc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/jitweld
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH ${cuda_library_dir})
install(TARGETS jitweld-nvrtc DESTINATION ${CMAKE_INSTALL_LIBDIR}/jitweld)

set(architectures ${JITWELD_CUDA_ARCHS})
if(NOT architectures)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" architectures "${capabilities}")
  string(REPLACE "." "" architectures "${architectures}")
  list(REMOVE_DUPLICATES architectures)
endif()
if(NOT architectures)
  set(architectures 80 90)
endif()
message(STATUS "Jitweld: building the GPU interpreter for ${architectures}")

# With PTX for each architecture, the driver can translate the module for a later GPU.
set(module ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/jitweld/jitweld-routines.so)
list(TRANSFORM architectures REPLACE "(.+)" "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]"
     OUTPUT_VARIABLE module_targets)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/jitweld)
add_custom_command(
  OUTPUT ${module}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -shared -std=c++17 -O2 --fmad=false --threads=0
          ${module_targets} -Xcompiler=-fPIC,-fvisibility=hidden -Xlinker=-s,--exclude-libs=ALL
          -I${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/device/cuda/module.cu -o ${module}
  DEPENDS ${kernel_sources}
          device/cuda/module.cu device/cuda/module.h device/cuda/long_scan.cuh
  VERBATIM)
add_custom_target(jitweld-routines ALL DEPENDS ${module})
install(FILES ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR}/jitweld)

set(settings_32 "CELL_BITS 32")
set(settings_64 "CELL_BITS 64")
set(settings_maps "CELL_BITS 32" "MAPS_ONLY 1")
foreach(kind 32 64 maps)
  amalgamate(interpreter_${kind}.cu kernels/interpreter.h ${settings_${kind}})
  list(APPEND embedded interpreter_${kind}.cu)
  foreach(architecture ${architectures})
    set(cubin interpreter_${kind}.sm_${architecture}.cubin)
    add_custom_command(
      OUTPUT ${cubin}
      COMMAND jitweld-nvrtc compile sm_${architecture} interpreter_${kind}.cu ${cubin}
      DEPENDS jitweld-nvrtc ${CMAKE_CURRENT_BINARY_DIR}/interpreter_${kind}.cu
      VERBATIM)
    list(APPEND embedded ${cubin})
  endforeach()
endforeach()
