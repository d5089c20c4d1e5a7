# Objects, not an archive: a linker would drop the components that nothing names but their own registration.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(PenstockValidation OBJECT ${sources} CMakeLists.txt)
set_target_properties(PenstockValidation PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(PenstockValidation PUBLIC Penstock::Framework nlohmann_json::nlohmann_json)
# Slow to compile, and seldom changed.
set_source_files_properties(Bench/Spawn.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
