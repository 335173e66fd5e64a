include(../scratch/faults.cmake)

foreach(topic entries failures folders)
  add_unit_test(cache_${topic} test_${topic}.c samples.c ../scratch/scratch.c)
endforeach()
add_faults(cache_failures)
