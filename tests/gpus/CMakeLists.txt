add_executable(test_gpus_dlpack test_dlpack.c)
target_link_libraries(test_gpus_dlpack PRIVATE test_support)
add_dependencies(library_tests test_gpus_dlpack)
run_on_every_device(gpus_dlpack off test_gpus_dlpack)

if(NOT TARGET simulator)
  add_test(NAME gpus COMMAND sh -c "exit ${SKIPPED}")
  set_tests_properties(gpus PROPERTIES SKIP_RETURN_CODE ${SKIPPED})
  return()
endif()

add_test(NAME gpus_architectures
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_architectures.sh
                 ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR} ${CUDAToolkit_NVCC_EXECUTABLE})

add_unit_test(gpus_code test_code.c)
target_include_directories(test_gpus_code PRIVATE ..)

add_inside_program(gpus_sharing test_sharing.c)
target_include_directories(test_gpus_sharing SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(test_gpus_sharing PRIVATE concurrency_support)
run_on(cuda:0 gpus_sharing off test_gpus_sharing)
run_on_simulator(gpus_sharing off JITWELD_SIM_GPUS=90,90 $<TARGET_FILE:test_gpus_sharing>)

add_executable(test_gpus_machines test_machines.c)
target_include_directories(test_gpus_machines PRIVATE ${PROJECT_BINARY_DIR}/src)
target_link_libraries(test_gpus_machines PRIVATE test_support tests::simulator)
run_on_simulator(gpus_machines off JITWELD_DEVICE=cpu $<TARGET_FILE:test_gpus_machines>)

add_executable(test_gpus_exact_memory test_exact_memory.c)
target_link_libraries(test_gpus_exact_memory PRIVATE test_support tests::simulator)
run_on_simulator(gpus_exact_memory off $<TARGET_FILE:test_gpus_exact_memory>)
run_on_simulator(gpus_exact_memory sync $<TARGET_FILE:test_gpus_exact_memory>)

add_library(network_cases OBJECT network.c ../comm/ranks.c)
target_link_libraries(network_cases PUBLIC test_support tests::simulator)

add_executable(test_gpus_network_workers ../comm/test_workers.c)
target_link_libraries(test_gpus_network_workers PRIVATE network_cases)
run_on_simulator(gpus_network_workers off JITWELD_SIM_GPUS=90,90,90
                 $<TARGET_FILE:test_gpus_network_workers> usual 3 auto)

if(NOT TARGET jitweld_mpi)
  return()
endif()

add_executable(test_gpus_network_mpi ../comm/test_mpi.c)
target_link_libraries(test_gpus_network_mpi PRIVATE network_cases jitweld_mpi)
run_on_simulator(gpus_network_mpi off JITWELD_SIM_GPUS=90,90 JITWELD_SIM_RANKS_PER_NODE=2
                 ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_gpus_network_mpi> usual auto)

add_executable(test_gpus_turns test_turns.c)
target_link_libraries(test_gpus_turns PRIVATE jitweld_mpi tests::simulator)
run_on_simulator(gpus_turns off JITWELD_SIM_GPUS=90,61,90,90
                 JITWELD_SIM_EXCLUSIVE=${CMAKE_CURRENT_BINARY_DIR}/exclusive
                 ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_gpus_turns>)
