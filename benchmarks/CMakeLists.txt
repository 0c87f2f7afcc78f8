# One program for each source here: kernels.cpp becomes kernels_benchmark.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_benchmark ${source})
  target_include_directories(${name}_benchmark PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_benchmark PRIVATE eagerflow_internal benchmark::benchmark)
endforeach()
# Its own code is hundreds of one-line calls, which optimising would only make slow to compile.
target_compile_options(features_benchmark PRIVATE -Og)
