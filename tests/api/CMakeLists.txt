foreach(topic IN ITEMS
        bad_input
        elementwise
        fusion
        gradient_rules
        gradient_values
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
        threads
        types
        views)
    add_device_test(api_${topic} test_${topic}.c)
endforeach()
