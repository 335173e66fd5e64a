# The Python package's tests. With no package in the build they show as skipped.
if(TARGET _native)
  set(pytest env PYTHONPATH=${PROJECT_BINARY_DIR}/python ${Python_EXECUTABLE} -B -m pytest --quiet
             -p no:cacheprovider -ra)
else()
  set(pytest sh -c "exit ${SKIPPED}")
endif()
set(here ${CMAKE_CURRENT_SOURCE_DIR})

run_on_every_device(package off ${pytest} ${here} -m "not long")
run_on_every_device(package_long async ${pytest} ${here} -m long)
if(TARGET _native)
  run_on_simulator(package off ${pytest} ${here}/test_exchange.py ${here}/test_errors.py ${here}/test_gradients.py
                   ${here}/test_devices.py)
endif()
add_test(NAME package_wheel COMMAND ${here}/test_wheel.sh)
set_tests_properties(package_long.cpu.async package_long.cuda.async package_wheel PROPERTIES
                     LABELS long TIMEOUT 1800)
