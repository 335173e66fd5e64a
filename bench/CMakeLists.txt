add_executable(bench main.c measure.c report.c host.c workload.c
                     training.c loops.c maps.c reductions.c)
target_link_libraries(bench PRIVATE example_mlp)
