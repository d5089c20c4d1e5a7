file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
penstock_add_plugin(Poseidon SOURCES ${sources} CUDA_SOURCES ${cuda_sources})
target_link_libraries(Poseidon PRIVATE nlohmann_json::nlohmann_json)
install(FILES penstock_poseidon.h DESTINATION include)

# The command and the C interface run the modules of jobs/poseidon.toml, wherever the library is installed.
set(job ${PROJECT_SOURCE_DIR}/jobs/poseidon.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${job})
file(READ ${job} job_text)
file(CONFIGURE OUTPUT PoseidonJobText.h @ONLY
  CONTENT "#pragma once\n\ninline constexpr char poseidonJobText[] = R\"toml(@job_text@)toml\";\n")
target_include_directories(Poseidon PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
