file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Framework/Testing/[^/]*$")
include(${PROJECT_SOURCE_DIR}/cmake/ShippedNames.cmake)
write_shipped_names(ShippedNames.cpp)
add_library(PenstockFramework SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/ShippedNames.cpp)
add_library(Penstock::Framework ALIAS PenstockFramework)
target_include_directories(PenstockFramework PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/penstock>)
target_include_directories(PenstockFramework SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_features(PenstockFramework PUBLIC cxx_std_20)
target_compile_definitions(PenstockFramework PUBLIC PENSTOCK_WITH_CUDA=$<BOOL:${PENSTOCK_WITH_CUDA}>)
target_link_libraries(PenstockFramework
  PUBLIC Boost::headers cereal::cereal fmt::fmt Threads::Threads
  PRIVATE TBB::tbb CLI11::CLI11 nlohmann_json::nlohmann_json PNG::PNG ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
# One is slow to compile and seldom changed; the other changes with the plugins.
set_source_files_properties(Command/Arguments.cpp ${CMAKE_CURRENT_BINARY_DIR}/ShippedNames.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A fused multiplication and addition would give other draws on some processors.
set_source_files_properties(Support/Random.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
target_compile_definitions(PenstockFramework PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")

# What Testing.h declares. Only programs link it, so that no job loads it.
add_library(PenstockTesting STATIC Testing/Testing.cpp)
add_library(Penstock::Testing ALIAS PenstockTesting)
set_target_properties(PenstockTesting PROPERTIES EXPORT_NAME Testing POSITION_INDEPENDENT_CODE ON)
target_link_libraries(PenstockTesting PUBLIC Penstock::Framework)
