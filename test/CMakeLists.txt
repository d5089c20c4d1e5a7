find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gmock)
  message(STATUS "Leaving out the tests: they need GoogleTest and GoogleMock (libgtest-dev, libgmock-dev).")
  return()
endif()
include(GoogleTest)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O1>")

file(GLOB sources CONFIGURE_DEPENDS Support/*.cpp)
add_library(TestSupport OBJECT ${sources})
target_link_libraries(TestSupport PUBLIC Penstock::Framework GTest::gtest GTest::gmock)
target_compile_definitions(TestSupport PRIVATE PENSTOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A plugin that only tests load, so it stays out of the plugins' folder.
add_library(TestModules SHARED)
penstock_sources(TestModules SOURCES Modules/HostModules.cpp Modules/PortableModules.cu)

# One program for each folder. Its Portable*.cu files also build without nvcc; its other .cu files need it.
function(add_tests name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/Portable*.cu)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ${folder}/*.cu)
  add_executable(${name})
  penstock_sources(${name} SOURCES ${sources} CUDA_SOURCES ${cuda_sources})
  target_link_libraries(${name} PRIVATE TestSupport ${ARGN})
  # A test may need a library only for the types that it registers.
  target_link_options(${name} PRIVATE LINKER:--no-as-needed)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()

add_tests(test-framework Framework TestModules)
add_tests(test-app App Boost::json)
add_library(OtherVersion SHARED Modules/OtherVersion.cpp)
target_link_libraries(OtherVersion PRIVATE Penstock::Framework)
add_dependencies(test-app penstock Example OtherVersion TestModules)
if(TARGET Mpi)
  add_dependencies(test-app Mpi)
endif()
add_tests(test-validation Validation PenstockValidation)
add_tests(test-pixel Plugins/Pixel Pixel)
add_tests(test-poseidon Plugins/Poseidon Poseidon Boost::json)
add_dependencies(test-poseidon penstock)
if(PENSTOCK_WITH_CUDA)
  add_tests(test-cudacore CUDACore TestModules)
endif()

add_library(PlantedModules SHARED)
penstock_sources(PlantedModules SOURCES Modules/Planted.cu)
add_dependencies(test-validation penstock PlantedModules)
