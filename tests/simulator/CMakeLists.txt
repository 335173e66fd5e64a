# The simulated GPUs of docs/testing.md: one library to preload, and the host's builds of the GPU's code.
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(library_folder ${PROJECT_BINARY_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS loader.c driver/*.c device/*.c libraries/*.c)
if(NOT has_mpi)
  list(FILTER sources EXCLUDE REGEX "/mpi\\.c$")
endif()
find_path(cudnn_header cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT cudnn_header)
  list(FILTER sources EXCLUDE REGEX "/cudnn\\.c$")
endif()
add_library(simulator SHARED ${sources})
# Tests link it by this name, so one that forgets the builds without CUDA fails when they are configured.
add_library(tests::simulator ALIAS simulator)
target_include_directories(simulator PRIVATE . ${PROJECT_SOURCE_DIR}/src INTERFACE ..)
target_include_directories(simulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} PRIVATE
  $<$<BOOL:${cudnn_header}>:${cudnn_header}>
  $<$<BOOL:${has_mpi}>:$<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>>)
target_compile_definitions(simulator PRIVATE SIMULATOR_FOLDER="${here}" LIBRARY_FOLDER="${library_folder}")
# loader.c needs its tail call in a debug build too.
target_compile_options(simulator PRIVATE -O2 -ftree-vectorize -ftls-model=initial-exec)
target_link_options(simulator PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(simulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

configure_file(compile.in compile @ONLY)
configure_file(simulate.in simulate @ONLY)

# The remaining arguments are options for the compiler.
function(add_gpu_code library source depends)
  add_custom_command(
    OUTPUT ${library}
    COMMAND ${here}/compile ${source} ${library} -MD -MF ${library}.d ${ARGN}
    DEPENDS ${here}/compile ${depends}
    DEPFILE ${library}.d
    VERBATIM)
  set(gpu_code ${gpu_code} ${library} PARENT_SCOPE)
endfunction()

foreach(kind 32 64 maps)
  file(CONFIGURE OUTPUT interpreter_${kind}.cpp CONTENT
       "#include \"${library_folder}/interpreter_${kind}.cu\"\nEXPORT_KERNEL(jw_interpreter)\n")
  add_gpu_code(interpreter_${kind}.so interpreter_${kind}.cpp jitweld_objects)
endforeach()

foreach(header block/block_load block/block_scan block/block_store device/device_radix_sort)
  file(CONFIGURE OUTPUT cub/${header}.cuh CONTENT "#include \"routines/cub.hpp\"\n")
endforeach()
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE cuda_headers)
add_gpu_code(routines.so ${PROJECT_SOURCE_DIR}/src/device/cuda/module.cu ""
             -I${here} -I${PROJECT_SOURCE_DIR}/src ${cuda_headers})

add_custom_target(simulated_code DEPENDS ${gpu_code})
add_dependencies(simulator simulated_code)
