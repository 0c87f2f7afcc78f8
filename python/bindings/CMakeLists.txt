find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

# Glue is compiled with -O1, which builds in the least time and inlines what matters.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(_core PRIVATE eagerflow_internal)

set(package ${PROJECT_SOURCE_DIR}/python/eagerflow)
if(NOT SKBUILD)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
endif()

include(${PROJECT_SOURCE_DIR}/cmake/undefined_symbols.cmake)
