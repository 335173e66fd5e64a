add_executable(cli_subject subject.c)
target_link_libraries(cli_subject PRIVATE jitweld)
# A RUNPATH gives way to LD_LIBRARY_PATH, which the tests point at a moved installation.
target_link_options(cli_subject PRIVATE LINKER:--enable-new-dtags)

add_library(cli_support STATIC command.c ../scratch/scratch.c)
add_dependencies(cli_support cli_subject jitweld_command)
target_include_directories(cli_support PUBLIC ..)
target_link_libraries(cli_support PUBLIC ${cjson_LIBRARY} PkgConfig::cmocka ZLIB::ZLIB)
target_compile_definitions(cli_support PUBLIC
  COMMAND="$<TARGET_FILE:jitweld_command>"
  SUBJECT="$<TARGET_FILE:cli_subject>"
  SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/jw1.manifest"
  SAMPLE_OF_1_1="${PROJECT_SOURCE_DIR}/tests/promises/1.1/kernels.manifest"
  CMAKE="${CMAKE_COMMAND}"
  BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  BINDIR="${CMAKE_INSTALL_BINDIR}"
  LIBDIR="${CMAKE_INSTALL_LIBDIR}")

foreach(topic cache cuda info log manifest paths usage warm)
  add_unit_test(cli_${topic} test_${topic}.c)
  target_link_libraries(test_cli_${topic} PRIVATE cli_support)
endforeach()
