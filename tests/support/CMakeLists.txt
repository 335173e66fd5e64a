add_library(harness OBJECT harness.c)
target_include_directories(harness PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(harness PRIVATE PkgConfig::cmocka)

add_library(test_support STATIC
    $<TARGET_OBJECTS:harness>
    assertions.c
    graph_steps.c
    host_ops.c
    host_reductions.c
    host_views.c
    numbers.c
    random_graph.c
    rng.c
    samples.c
    subprocess.c
    tensor.c
    tiers.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(test_support PUBLIC jitweld PkgConfig::cmocka Threads::Threads m)
