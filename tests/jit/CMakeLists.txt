# Not test_support, which links the shared library and has names in common with its insides.
add_library(jit_support STATIC corpus.c fixture.c ../scratch/scratch.c $<TARGET_OBJECTS:harness>)
target_include_directories(jit_support PUBLIC ..)
target_link_libraries(jit_support PUBLIC jitweld_internals PkgConfig::cmocka)

foreach(topic cache_keys calls collisions cuda explain failures notation philox reuse stages)
  add_unit_test(jit_${topic} test_${topic}.c)
  target_link_libraries(test_jit_${topic} PRIVATE jit_support)
  set_tests_properties(jit_${topic} PROPERTIES ENVIRONMENT JITWELD_DEVICE=cpu)
endforeach()

# These take the place of the archive's own.
target_sources(test_jit_collisions PRIVATE
  ${PROJECT_SOURCE_DIR}/src/jit/plan/plan_cache.c ${PROJECT_SOURCE_DIR}/src/jit/codegen/program.c)
target_compile_options(test_jit_collisions PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/one_hash.h)

target_compile_definitions(test_jit_stages PRIVATE
  ARCHITECTURE_PAGE="${PROJECT_SOURCE_DIR}/docs/architecture.md")

add_library(old_nvrtc MODULE old_nvrtc.c)
add_dependencies(test_jit_cuda old_nvrtc)
target_compile_definitions(test_jit_cuda PRIVATE OLD_NVRTC="$<TARGET_FILE:old_nvrtc>")

add_inside_program(jit_allocations test_allocations.c $<TARGET_OBJECTS:harness> $<TARGET_OBJECTS:example_networks>)
target_include_directories(test_jit_allocations PRIVATE .. ${PROJECT_SOURCE_DIR}/examples)
target_link_options(test_jit_allocations PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=aligned_alloc)
run_on_every_device_and_tier(jit_allocations)

add_unit_test(jit_guarded_allocations test_guarded_allocations.c)
target_link_libraries(test_jit_guarded_allocations PRIVATE jit_support)
target_link_options(test_jit_guarded_allocations PRIVATE LINKER:--wrap=posix_memalign,--wrap=free)
set_tests_properties(jit_guarded_allocations PROPERTIES ENVIRONMENT "JITWELD_DEVICE=cpu;JITWELD_JIT=off")

add_library(trials OBJECT trials.c)
target_link_libraries(trials PUBLIC jit_support)
target_link_options(trials PUBLIC LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray
                                  LINKER:--wrap=aligned_alloc,--wrap=toolchain_compile)
foreach(subject training request)
  add_inside_program(jit_${subject}_failures test_${subject}_failures.c)
  target_link_libraries(test_jit_${subject}_failures PRIVATE trials)
  run_on_every_device(jit_${subject}_failures off test_jit_${subject}_failures)
endforeach()
target_link_libraries(test_jit_request_failures PRIVATE bench_requests)

add_inside_program(jit_bounds test_bounds.c)
target_link_libraries(test_jit_bounds PRIVATE concurrency_support)
run_on_every_device(jit_bounds off test_jit_bounds)
