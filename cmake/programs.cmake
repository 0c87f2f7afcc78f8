# Tests that use the library as a user does: the examples, and a project outside this build.

file(GLOB examples CONFIGURE_DEPENDS examples/cpp/*.cpp)
foreach(source IN LISTS examples)
  get_filename_component(example ${source} NAME_WE)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE eagerflow::eagerflow)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples UNITY_BUILD OFF)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
add_test(NAME example_data_parallel_on_two_ranks
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/launch_locally.sh 2 $<TARGET_FILE:data_parallel>)

set(scratch ${PROJECT_BINARY_DIR}/package-test)
add_test(NAME package_clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${scratch})
add_test(NAME package_install
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${scratch}/prefix)
add_test(NAME package_use
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/tests/package ${scratch}/build
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${scratch}/prefix -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
    --test-command fit_line)
set_tests_properties(package_clean package_install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(package_install PROPERTIES DEPENDS package_clean)
set_tests_properties(package_use PROPERTIES FIXTURES_REQUIRED installed)
