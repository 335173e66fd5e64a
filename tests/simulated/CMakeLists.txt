# The part of the GPU's suite that also runs on the simulator, and the simulator's own tests.
# An interpreted element takes tens of ns there and a kernel a third of a second to compile, so the largest
# cases are skipped, and only tests with few kernels run compiled.

set(one_gpu JITWELD_SIM_GPUS=90)
set(two_gpus JITWELD_SIM_GPUS=90,90)
set(no_peers ${two_gpus} JITWELD_SIM_PEERS=0)
# Anything that slips to GPU 0's context then breaks a rule.
set(second_gpu ${two_gpus} JITWELD_DEVICE=cuda:1)

# Runs the program test_NAME. The remaining arguments are settings.
function(simulate name jit)
  string(JOIN "," skipped ${too_large_in_${name}})
  run_on_simulator(${name} ${jit} JITWELD_TEST_SKIP=${skipped} ${ARGN} $<TARGET_FILE:test_${name}>)
endfunction()

# ---- One GPU ----

set(too_large_in_api_pitfalls long_sums_do_not_stall)
set(too_large_in_api_routines a_running_sum_does_not_stall)

foreach(topic attention bad_arguments bad_input binding complex contractions convolutions deposits einsum elementwise
              exact_integers exchange fft fusion gradient_compositions gradient_rules gradient_values indexing
              lifetime load loop_bodies matmul nn_layers nn_optimisers numerics pitfalls powers print
              random_graphs reductions replay routines signal sorts sparse special_functions stencils threads
              traps types updates views)
  simulate(api_${topic} off)
endforeach()
# A GPU with less shared memory has narrower tables, and fewer stages and warps for attention.
run_on_simulator(api_attention_narrow off JITWELD_SIM_GPUS=120 JITWELD_TEST_SKIP=the_widest_heads_of_f64_agree
                 $<TARGET_FILE:test_api_attention>)
run_on_simulator(api_deposits_narrow off JITWELD_SIM_GPUS=120 $<TARGET_FILE:test_api_deposits>)
foreach(topic fusion loop_bodies packed_weights replay stencils updates)
  simulate(api_${topic} sync)
endforeach()
foreach(topic callbacks comm regions streams tasks transfers workers)
  simulate(concurrency_${topic} off ${second_gpu})
endforeach()
add_executable(test_without_cublas test_without_cublas.c)
target_link_libraries(test_without_cublas PRIVATE test_support)
simulate(without_cublas off JITWELD_SIM_MISSING=libcublas)
add_executable(test_without_cufft test_without_cufft.c)
target_link_libraries(test_without_cufft PRIVATE test_support)
simulate(without_cufft off JITWELD_SIM_MISSING=libcufft)
simulate(api_linalg off)
add_executable(test_without_cusolver test_without_cusolver.c)
target_link_libraries(test_without_cusolver PRIVATE test_support)
simulate(without_cusolver off JITWELD_SIM_MISSING=libcusolver)
if(TARGET simulator)
  foreach(name little_memory unconverged)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support tests::simulator)
  endforeach()
endif()
simulate(unconverged off)
simulate(little_memory off JITWELD_SIM_MEMORY_MIB=8)
simulate(jit_bounds off)
simulate(jit_training_failures off)

# ---- Several ----

foreach(jit off sync)
  simulate(concurrency_two_gpus ${jit} ${two_gpus})
endforeach()
run_on_simulator(concurrency_two_gpus_no_peers off ${no_peers} $<TARGET_FILE:test_concurrency_two_gpus>)
run_on_simulator(concurrency_unlike_gpus sync JITWELD_SIM_GPUS=90,120 $<TARGET_FILE:test_concurrency_two_gpus>)

set(workers $<TARGET_FILE:test_comm_workers> usual)
run_on_simulator(comm_workers_2 off ${two_gpus} ${workers} 2 auto peer)
run_on_simulator(comm_workers_3 off ${no_peers} ${workers} 3 auto)

if(TARGET jitweld_mpi)
  set(mpirun ${MPIEXEC_EXECUTABLE} -n)
  set(ranks $<TARGET_FILE:test_comm_mpi> usual)
  run_on_simulator(comm_mpi_one_gpu off ${one_gpu} ${mpirun} 2 ${ranks} ipc)
  run_on_simulator(comm_mpi_two_gpus off ${two_gpus} ${mpirun} 2 ${ranks} auto ipc)
  run_on_simulator(comm_mpi_no_peers off ${no_peers} ${mpirun} 2 ${ranks} auto)
  run_on_simulator(comm_mpi_two_nodes off ${two_gpus} JITWELD_SIM_RANKS_PER_NODE=2 ${mpirun} 4 ${ranks} nccl)
  run_on_simulator(comm_mpi_life off ${two_gpus} ${mpirun} 3 $<TARGET_FILE:test_comm_mpi_life>)
endif()

# ---- The simulator itself ----

if(TARGET simulator)
  add_executable(test_simulator_rules test_rules.c pretend.c)
  add_executable(test_simulator_calls test_calls.c)
  add_executable(test_simulator_cudnn test_cudnn.c)
  add_executable(test_simulator_cufft test_cufft.c)
  foreach(topic rules calls cudnn cufft)
    target_link_libraries(test_simulator_${topic} PRIVATE test_support tests::simulator)
  endforeach()
endif()
simulate(simulator_rules off)
simulate(simulator_calls sync ${two_gpus})
simulate(simulator_cufft off)
if(cudnn_header)
  simulate(simulator_cudnn off)
endif()
