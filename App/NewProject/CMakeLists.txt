cmake_minimum_required(VERSION 3.25)
project(MyName LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(Penstock 0.1 REQUIRED)

# Without nvcc, the .cu files are compiled as plain C++.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "Test\\.cpp$")
penstock_add_plugin(MyNamePlugin SOURCES ${sources})

find_package(GTest REQUIRED)
enable_testing()
file(GLOB tests CONFIGURE_DEPENDS *Test.cpp)
add_executable(tests)
penstock_sources(tests SOURCES ${tests})
# The tests name modules only in text, so the linker must be told to keep the plugin.
target_link_libraries(tests PRIVATE -Wl,--no-as-needed MyNamePlugin GTest::gtest_main)
add_test(NAME MyName COMMAND tests)
