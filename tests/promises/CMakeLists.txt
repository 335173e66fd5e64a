# Each release has a folder here, which scripts/freeze.py wrote. Never write one again.
set(releases 1.0 1.1)

add_executable(test_stored test_stored.c contents.c ../scratch/scratch.c)
target_link_libraries(test_stored PRIVATE test_support example_support ZLIB::ZLIB)

# Built only so that it keeps compiling: the script builds its own, against a release.
add_executable(store store.c contents.c)
target_link_libraries(store PRIVATE example_support)

foreach(release ${releases})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  run_on_every_device(promises_stored_${release} off test_stored ${folder})
  add_test(NAME promises_interface_${release}
           COMMAND ${CMAKE_C_COMPILER} -std=c11 -fsyntax-only -Werror -DJW_NO_SUGAR
                   -I ${PROJECT_SOURCE_DIR}/include -x c ${folder}/interface.txt)
endforeach()
