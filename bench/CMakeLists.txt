add_executable(bench main.c measure.c clock.c report.c host.c workload.c
                     training.c loops.c maps.c reductions.c products.c)
target_link_libraries(bench PRIVATE example_mlp)

add_executable(overhead overhead.c clock.c report.c)
target_link_libraries(overhead PRIVATE jitweld)
