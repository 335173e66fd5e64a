# The benchmark times this same network.
add_library(example_mlp STATIC mlp.c)
target_include_directories(example_mlp PUBLIC .)
target_link_libraries(example_mlp PUBLIC jitweld m)

add_executable(sgd sgd.c checkpoint.c)
target_link_libraries(sgd PRIVATE example_mlp)

add_executable(loop loop.c)
target_link_libraries(loop PRIVATE jitweld)
