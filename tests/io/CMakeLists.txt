add_unit_test(io_idx test_idx.c ../scratch/scratch.c)
