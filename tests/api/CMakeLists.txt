foreach(topic IN ITEMS
        attention
        bad_arguments
        bad_input
        binding
        checkpoints
        complex
        composite_ranges
        contractions
        convolutions
        deep_chains
        deposits
        derivative_ranges
        einsum
        elementwise
        exact_integers
        exchange
        fft
        fusion
        gradient_compositions
        gradient_pieces
        gradient_rules
        gradient_tools
        gradient_values
        halves
        huge
        indexing
        lifetime
        linalg
        load
        loop_bodies
        loops
        matmul
        memory
        nn_costs
        nn_layers
        nn_optimisers
        nn_sampling
        numerics
        packed_weights
        pitfalls
        powers
        print
        process
        random
        random_graphs
        reductions
        replay
        routines
        signal
        sorts
        sparse
        special_functions
        stencils
        steps
        threads
        training
        traps
        types
        updates
        views)
    add_device_test(api_${topic} test_${topic}.c)
endforeach()
target_link_libraries(test_api_training PRIVATE example_networks)

foreach(topic einsum fft gradient_compositions gradient_rules linalg signal)
    target_sources(test_api_${topic} PRIVATE differences.c)
endforeach()
foreach(topic deep_chains threads)
    target_sources(test_api_${topic} PRIVATE workers.c)
endforeach()
foreach(topic composite_ranges derivative_ranges powers special_functions)
    target_sources(test_api_${topic} PRIVATE whole_range.c)
endforeach()
foreach(topic attention deposits routines sorts)
    target_sources(test_api_${topic} PRIVATE vectors.c)
endforeach()
foreach(topic attention binding checkpoints complex convolutions deposits einsum fft gradient_pieces loop_bodies matmul nn_costs packed_weights
        linalg numerics signal sorts sparse stencils steps updates)
    target_sources(test_api_${topic} PRIVATE costs.c)
endforeach()
