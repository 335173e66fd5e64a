set(JITWELD_PYTHON python3 CACHE STRING "A Python with numpy and safetensors, for tests/python")
set(runner ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${JITWELD_PYTHON} $<TARGET_FILE:jitweld>)

# Only these meet kernels that no other test compiles.
set(also_compiled functions large)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" topic ${script})
  run_on_every_device(python_${topic} off ${runner} ${script})
  if(topic IN_LIST also_compiled)
    run_on_every_device(python_${topic} sync ${runner} ${script})
  endif()
endforeach()
