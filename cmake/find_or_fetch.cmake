set(EAGERFLOW_DOWNLOAD_SITE https://github.com CACHE STRING
  "Where missing dependencies are downloaded from: GitHub, or a mirror of its paths")

# Finds the CMake package `name`. Failing that, builds it from ARCHIVE, with the options in OFF
# turned off. Failing that, stops and names the DEBIAN package.
function(find_or_fetch name least_version)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCHIVE;SHA256;DEBIAN" "OFF")
  find_package(${name} ${least_version} CONFIG QUIET)
  if(${name}_FOUND)
    return()
  endif()

  set(folder ${PROJECT_BINARY_DIR}/_deps/${name}-${arg_SHA256})
  if(NOT EXISTS ${folder}/source)
    set(url ${EAGERFLOW_DOWNLOAD_SITE}/${arg_ARCHIVE})
    message(STATUS "Downloading ${url}")
    file(DOWNLOAD ${url} ${folder}/archive STATUS status INACTIVITY_TIMEOUT 30 TLS_VERIFY ON)
    list(GET status 0 failed)
    list(GET status 1 reason)
    if(NOT failed)
      file(SHA256 ${folder}/archive checksum)
      string(COMPARE NOTEQUAL ${checksum} ${arg_SHA256} failed)
      set(reason "its checksum is wrong")
    endif()
    if(failed)
      message(FATAL_ERROR
        "${name} ${least_version} or newer is not installed, and ${url} could not be downloaded "
        "(${reason}). Install it. On Debian or Ubuntu:\n  sudo apt-get install ${arg_DEBIAN}")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${folder}/archive DESTINATION ${folder}/unpacked)
    file(GLOB top ${folder}/unpacked/*)
    file(RENAME ${top} ${folder}/source)
  endif()

  foreach(option IN LISTS arg_OFF)
    set(${option} OFF CACHE BOOL "")
  endforeach()
  set(CMAKE_UNITY_BUILD OFF)
  # It is installed beside Eagerflow, whose static library needs it.
  add_subdirectory(${folder}/source ${folder}/build)
endfunction()

# Sets `name`_LIBRARY and `name`_INCLUDE_DIR. Failing that, stops and names the DEBIAN package.
function(find_system_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;DEBIAN" "")
  find_library(${name}_LIBRARY ${name})
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  if(NOT ${name}_LIBRARY OR NOT ${name}_INCLUDE_DIR)
    message(FATAL_ERROR
      "${name} is not installed. On Debian or Ubuntu:\n  sudo apt-get install ${arg_DEBIAN}")
  endif()
endfunction()
