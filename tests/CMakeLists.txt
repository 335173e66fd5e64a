# A test that exits with this status found no GPU or lacks a Python package, and shows as skipped.
set(SKIPPED 77)

# Each run of the suite starts with an empty kernel cache, which its tests then share.
set(kernel_cache ${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)
add_test(NAME empty_kernel_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${kernel_cache})
set_tests_properties(empty_kernel_cache PROPERTIES FIXTURES_SETUP kernel_cache)

# Lets Open MPI run more ranks than there are cores, as any user, and keeps it to this machine.
set(mpi_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0)

# Each takes about ten seconds or more. For most, a quicker test runs the same cases in another tier or fabric.
set(long_tests api_huge.cpu.off comm_workers_huge.cpu.off python_large.cpu.sync api_loop_bodies.sim.sync
               api_packed_weights.sim.sync api_stencils.sim.sync api_updates.sim.sync jit_request_failures.cpu.off)
foreach(topic attention composite_ranges contractions convolutions deposits einsum exact_integers gradient_values
              indexing memory nn_optimisers nn_sampling numerics pitfalls powers reductions routines signal sorts
              special_functions stencils threads traps types views)
  list(APPEND long_tests api_${topic}.cpu.sync)
endforeach()

# The remaining arguments are the command.
function(run_on device name jit)
  string(REPLACE ":0" "" kind ${device})
  add_test(NAME ${name}.${kind}.${jit} COMMAND ${ARGN})
  set_tests_properties(${name}.${kind}.${jit} PROPERTIES
    ENVIRONMENT
      "JITWELD_DEVICE=${device};JITWELD_JIT=${jit};JITWELD_CACHE_DIR=${kernel_cache};${mpi_environment}"
    FIXTURES_REQUIRED kernel_cache
    SKIP_RETURN_CODE ${SKIPPED}
    TIMEOUT 600)
  if(${name}.${kind}.${jit} IN_LIST long_tests)
    set_tests_properties(${name}.${kind}.${jit} PROPERTIES LABELS long)
  endif()
endfunction()

# The simulator checks a kernel's accesses through calls that GCC inserts.
find_program(kernel_compiler g++)
if(has_cuda AND kernel_compiler)
  add_subdirectory(simulator)
endif()

# Adds the test NAME.sim.JIT. The remaining arguments are any settings, as in JITWELD_SIM_GPUS=90,75,
# and then the command, in which a target needs $<TARGET_FILE:...>.
function(run_on_simulator name jit)
  if(TARGET simulator)
    run_on(sim ${name} ${jit} ${PROJECT_BINARY_DIR}/tests/simulator/simulate ${ARGN})
  else()
    run_on(sim ${name} ${jit} sh -c "exit ${SKIPPED}")
  endif()
  set_property(TEST ${name}.sim.${jit} APPEND PROPERTY LABELS simulated)
endfunction()

function(run_on_every_device name jit)
  foreach(device cpu cuda:0)
    run_on(${device} ${name} ${jit} ${ARGN})
  endforeach()
endfunction()

function(run_on_every_device_and_tier name)
  foreach(jit off sync)
    run_on_every_device(${name} ${jit} test_${name})
  endforeach()
endfunction()

# What these check is settled before a tier is chosen, and compiling their kernels takes minutes.
set(interpreted_only api_linalg api_bad_arguments api_binding api_checkpoints api_derivative_ranges api_fft api_gradient_compositions
    api_gradient_pieces api_gradient_rules api_gradient_tools api_nn_costs api_nn_layers api_print api_sparse
    api_steps)

# All that the sanitizers run.
add_custom_target(library_tests DEPENDS sgd)

# One body, through the public interface.
function(add_device_test name)
  add_executable(test_${name} ${ARGN})
  add_dependencies(library_tests test_${name})
  target_link_libraries(test_${name} PRIVATE test_support)
  if(name IN_LIST interpreted_only)
    run_on_every_device(${name} off test_${name})
  else()
    run_on_every_device_and_tier(${name})
  endif()
endfunction()

# A test of the library's insides. It runs from beside the command, to find the NVRTC helper too.
function(add_inside_program name)
  add_executable(test_${name} ${ARGN})
  add_dependencies(library_tests test_${name})
  target_link_libraries(test_${name} PRIVATE jitweld_internals PkgConfig::cmocka)
  set_target_properties(test_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
endfunction()

function(add_unit_test name)
  add_inside_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${SKIPPED} TIMEOUT 600)
endfunction()

foreach(folder support api cache io jit concurrency host comm gpus cli examples install python docs fuzz
               simulated package promises)
  add_subdirectory(${folder})
endforeach()
add_dependencies(library_tests test_comm_workers test_cpp test_stored)
