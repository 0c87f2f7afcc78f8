# find_package(eagerflow) gives the target eagerflow::eagerflow.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(hwy 1.0.3 CONFIG)
find_dependency(fmt 8 CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/eagerflow-targets.cmake)
