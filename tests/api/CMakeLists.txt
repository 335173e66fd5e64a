foreach(topic IN ITEMS
        bad_input
        contractions
        elementwise
        exchange
        fusion
        gradient_rules
        gradient_values
        halves
        huge
        indexing
        lifetime
        load
        loops
        matmul
        memory
        pitfalls
        process
        random
        random_graphs
        reductions
        replay
        routines
        threads
        training
        types
        views)
    add_device_test(api_${topic} test_${topic}.c)
endforeach()
target_link_libraries(test_api_training PRIVATE example_mlp)
