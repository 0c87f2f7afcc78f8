set(EAGERFLOW_SANITIZE "" CACHE STRING
  "Instrument the build: address (which also checks for undefined behaviour) or thread")
if(NOT EAGERFLOW_SANITIZE)
  return()
endif()

if(EAGERFLOW_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=object-size)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # These checks would keep every vector of a kernel in memory, and triple the time to compile it.
  set(kernel_options
    -fno-sanitize=null,alignment,pointer-overflow,vptr -fno-sanitize-address-use-after-scope)
elseif(EAGERFLOW_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "EAGERFLOW_SANITIZE is '${EAGERFLOW_SANITIZE}'. Choose address or thread.")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG")
add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(${sanitizers})
