foreach(topic csv idx npy npz pieces replacement safetensors)
  add_unit_test(io_${topic} test_${topic}.c loading.c ../scratch/scratch.c)
endforeach()
