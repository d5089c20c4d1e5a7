file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(PenstockCUDACore SHARED ${sources})
add_library(Penstock::CUDACore ALIAS PenstockCUDACore)
# It sits with the plugins, so that loading them registers the back end.
set_target_properties(PenstockCUDACore PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/penstock)
target_link_libraries(PenstockCUDACore PUBLIC Penstock::Framework CUDA::cudart)
target_compile_options(PenstockCUDACore PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
