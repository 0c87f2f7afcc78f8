# A toolchain file for testing the Arm build under qemu-user. scripts/unpack_arm_libraries.sh makes
# the folder that -DCMAKE_SYSROOT names.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${CMAKE_SYSROOT})
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# Highway otherwise leaves out the scalar baseline, which the tests compare NEON with.
set(CMAKE_CXX_FLAGS_INIT -DHWY_COMPILE_ALL_ATTAINABLE)
