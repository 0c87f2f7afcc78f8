# The C++ library, as the CMake package `eagerflow`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/eagerflow)
write_basic_package_version_file(eagerflow-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS eagerflow EXPORT eagerflow-targets)
install(EXPORT eagerflow-targets NAMESPACE eagerflow:: DESTINATION ${package_folder})
install(DIRECTORY include/eagerflow TYPE INCLUDE)
install(FILES cmake/eagerflow-config.cmake ${PROJECT_BINARY_DIR}/eagerflow-config-version.cmake
  DESTINATION ${package_folder})
