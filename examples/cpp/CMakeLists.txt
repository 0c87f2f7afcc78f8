# Builds the examples against an installed Eagerflow:
#   cmake -S examples/cpp -B build/examples -DCMAKE_PREFIX_PATH=<the install prefix>
#   cmake --build build/examples
cmake_minimum_required(VERSION 3.22)
project(eagerflow_examples LANGUAGES CXX)

find_package(eagerflow 0.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(example ${source} NAME_WE)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE eagerflow::eagerflow)
endforeach()
