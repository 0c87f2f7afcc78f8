find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
unity_build_by_folder(_core)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(_core PRIVATE eagerflow_internal)

set(package ${PROJECT_SOURCE_DIR}/python/eagerflow)
if(SKBUILD)
  set(stub ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi)
  set(layers_stub ${CMAKE_CURRENT_BINARY_DIR}/__init__.pyi)
  install(FILES ${layers_stub} DESTINATION eagerflow/keras/layers COMPONENT python)
  install(TARGETS _core DESTINATION eagerflow COMPONENT python)
  install(FILES ${stub} DESTINATION eagerflow COMPONENT python)
else()
  if(EAGERFLOW_SANITIZE)
    # It loads only with the sanitizer's library, so it must not replace the ordinary one.
    set(package ${PROJECT_BINARY_DIR}/package/eagerflow)
  endif()
  set(stub ${package}/_core.pyi)
  set(layers_stub ${package}/keras/layers/__init__.pyi)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
endif()

set(write_stub ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py)
add_custom_command(OUTPUT ${stub} DEPENDS _core ${write_stub}
  COMMAND ${Python_EXECUTABLE} -B ${write_stub} $<TARGET_FILE:_core> ${stub})
set(write_layers_stub ${CMAKE_CURRENT_SOURCE_DIR}/write_layers_stub.py)
file(GLOB layer_sources ${PROJECT_SOURCE_DIR}/python/eagerflow/keras/layers/*.py)
add_custom_command(OUTPUT ${layers_stub} DEPENDS _core ${write_layers_stub} ${layer_sources}
  COMMAND ${Python_EXECUTABLE} -B ${write_layers_stub} $<TARGET_FILE:_core> ${layers_stub})
add_custom_target(stubs DEPENDS ${stub} ${layers_stub})
