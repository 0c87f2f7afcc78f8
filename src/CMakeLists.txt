add_library(eagerflow STATIC)
add_library(eagerflow::eagerflow ALIAS eagerflow)
target_compile_features(eagerflow PUBLIC cxx_std_20)
target_include_directories(eagerflow
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eagerflow PRIVATE hwy::hwy fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(eagerflow PRIVATE ${re2_LIBRARY} ${farmhash_LIBRARY})
target_include_directories(eagerflow SYSTEM PRIVATE ${re2_INCLUDE_DIR} ${farmhash_INCLUDE_DIR})
# It is all headers, so those who link the installed library do not need it.
target_link_libraries(eagerflow PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(eagerflow SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(eagerflow PRIVATE ZLIB::ZLIB JPEG::JPEG PNG::PNG GIF::GIF)

# Each folder uses only those before it.
set(folders core cpu runtime ops autodiff graph io data nn probability distribute model)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(eagerflow PRIVATE ${sources})
  if(folder STREQUAL "cpu")
    # Highway includes each of these files once per instruction set.
    set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
      COMPILE_OPTIONS "${kernel_options}")
  endif()
endforeach()
set_source_files_properties(io/bmp.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${STB_INCLUDE_DIR};-Wno-unused-function")
unity_build_by_folder(eagerflow core runtime autodiff)

# For the project's own code that needs the headers under src/.
add_library(eagerflow_internal INTERFACE)
target_include_directories(eagerflow_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eagerflow_internal INTERFACE eagerflow hwy::hwy fmt::fmt)
