# Each dependency comes from the system, or else is downloaded at a pinned version.
include(${CMAKE_CURRENT_LIST_DIR}/find_or_fetch.cmake)

find_package(Threads REQUIRED)

find_or_fetch(hwy 1.0.3
  ARCHIVE google/highway/archive/refs/tags/1.2.0.tar.gz
  SHA256 7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343
  DEBIAN libhwy-dev
  OFF HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

set(FMT_INSTALL ON CACHE BOOL "")
find_or_fetch(fmt 8
  ARCHIVE fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
  SHA256 1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811
  DEBIAN libfmt-dev)

find_or_fetch(nlohmann_json 3.9
  ARCHIVE nlohmann/json/releases/download/v3.11.3/json.tar.xz
  SHA256 d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d
  DEBIAN nlohmann-json3-dev)

# These two install no CMake package.
find_system_library(re2 HEADER re2/re2.h DEBIAN libre2-dev)
find_system_library(farmhash HEADER farmhash.h DEBIAN libfarmhash-dev)

if(EAGERFLOW_TESTS)
  find_or_fetch(GTest 1.11
    ARCHIVE google/googletest/archive/refs/tags/v1.14.0.tar.gz
    SHA256 8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7
    DEBIAN libgtest-dev
    OFF BUILD_GMOCK INSTALL_GTEST)
endif()

if(EAGERFLOW_BENCHMARKS)
  find_or_fetch(benchmark 1.6
    ARCHIVE google/benchmark/archive/refs/tags/v1.8.3.tar.gz
    SHA256 6bc180a57d23d4d9515519f92b0c83d61b05b5bab188961f36ac7b06b0d9e9ce
    DEBIAN libbenchmark-dev
    OFF BENCHMARK_ENABLE_INSTALL BENCHMARK_ENABLE_TESTING BENCHMARK_ENABLE_WERROR)
endif()

# The codecs come from the system only, which keeps them patched.
find_package(ZLIB QUIET)
find_package(JPEG QUIET)
find_package(PNG 1.6 QUIET)
find_package(GIF 5.1 QUIET)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
foreach(found ZLIB_FOUND JPEG_FOUND PNG_FOUND GIF_FOUND STB_INCLUDE_DIR PROTOZERO_INCLUDE_DIR)
  if(NOT ${found})
    string(REGEX REPLACE "_.*" "" library ${found})
    message(FATAL_ERROR
      "${library} is not installed. Install it. On Debian or Ubuntu:\n  sudo apt-get install "
      "zlib1g-dev libjpeg-dev libpng-dev libgif-dev libstb-dev libprotozero-dev")
  endif()
endforeach()
