# A project that knows Eagerflow only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(fit_line LANGUAGES CXX)

find_package(eagerflow 0.1 REQUIRED)
add_executable(fit_line fit_line.cpp)
target_link_libraries(fit_line PRIVATE eagerflow::eagerflow)
