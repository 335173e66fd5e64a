add_unit_test(cache_entries test_entries.c samples.c ../scratch/scratch.c)
add_unit_test(cache_folders test_folders.c samples.c ../scratch/scratch.c)
