cmake_minimum_required(VERSION 3.25)
project(Penstock VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Options.cmake)
include(cmake/Targets.cmake)
include(cmake/Unity.cmake)

find_package(Threads REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json program_options)
find_package(fmt REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

# The program and every plugin, without the tests.
add_custom_target(program)

add_subdirectory(Framework)
if(PENSTOCK_WITH_CUDA)
  add_subdirectory(CUDACore)
endif()
add_subdirectory(Plugins/Example)
add_subdirectory(Plugins/Mpi)
add_subdirectory(Plugins/Hdf5)
add_subdirectory(Plugins/Pixel)
add_subdirectory(Plugins/Poseidon)
add_subdirectory(Plugins/Spectro)
add_subdirectory(Plugins/Linalg)
add_subdirectory(Validation)
add_subdirectory(App)

include(cmake/Install.cmake)

if(PENSTOCK_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
