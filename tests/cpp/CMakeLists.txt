find_package(GTest REQUIRED)

# One test program for each folder here.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM entries REPLACE "/.*" "")
list(REMOVE_DUPLICATES entries)
foreach(folder IN LISTS entries)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE eagerflow_internal GTest::gtest_main)
  add_test(NAME ${folder} COMMAND ${folder}_test)
endforeach()
