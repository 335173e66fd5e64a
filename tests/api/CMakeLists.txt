foreach(topic IN ITEMS
        bad_arguments
        bad_input
        contractions
        deep_chains
        elementwise
        exchange
        fusion
        gradient_compositions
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
        print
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
target_link_libraries(test_api_training PRIVATE example_networks)

foreach(topic gradient_compositions gradient_rules)
    target_sources(test_api_${topic} PRIVATE differences.c)
endforeach()
foreach(topic deep_chains threads)
    target_sources(test_api_${topic} PRIVATE workers.c)
endforeach()
