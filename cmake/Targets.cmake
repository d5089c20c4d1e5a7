# penstock_sources(TARGET [SOURCES file...] [CUDA_SOURCES file...])
# Without nvcc, CUDA_SOURCES are left out, and a .cu file among SOURCES is compiled as plain C++.
function(penstock_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES")
  target_sources(${target} PRIVATE ${arg_SOURCES})
  if(PENSTOCK_WITH_CUDA)
    target_sources(${target} PRIVATE ${arg_CUDA_SOURCES})
    target_link_libraries(${target} PUBLIC Penstock::CUDACore)
  else()
    list(FILTER arg_SOURCES INCLUDE REGEX "\\.cu$")
    set_source_files_properties(${arg_SOURCES} PROPERTIES LANGUAGE CXX)
  endif()
  target_link_libraries(${target} PUBLIC Penstock::Framework)
endfunction()

# penstock_add_plugin(NAME [SOURCES file...] [CUDA_SOURCES file...])
function(penstock_add_plugin name)
  add_library(${name} SHARED)
  penstock_sources(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME Penstock${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/penstock)
endfunction()
