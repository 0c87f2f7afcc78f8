# Makes each ef:: function that is declared but not defined throw when it is called.
set(stubs ${CMAKE_CURRENT_BINARY_DIR}/libundefined.so)
set(script ${PROJECT_SOURCE_DIR}/cmake/undefined_symbols.sh)
if(NOT EXISTS ${stubs})
  execute_process(COMMAND sh ${script} /dev/null ${stubs})
endif()
add_custom_command(TARGET _core PRE_LINK COMMAND sh ${script} /dev/null ${stubs})
add_custom_command(TARGET _core POST_BUILD COMMAND sh ${script} $<TARGET_FILE:_core> ${stubs})
target_link_options(_core PRIVATE -Wl,--no-as-needed ${stubs})
