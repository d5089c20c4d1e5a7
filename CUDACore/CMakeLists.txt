file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
if(NOT TARGET CUDA::cupti)
  message(STATUS "The CUDA Toolkit has no CUPTI: --trace will show no kernels, and `penstock audit` will refuse.")
  list(FILTER sources EXCLUDE REGEX "/internal/Cupti/")
endif()
add_library(PenstockCUDACore SHARED ${sources})
add_library(Penstock::CUDACore ALIAS PenstockCUDACore)
# It sits with the plugins, so that loading them registers the back end.
set_target_properties(PenstockCUDACore PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/penstock)
target_link_libraries(PenstockCUDACore PUBLIC Penstock::Framework CUDA::cudart PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(PenstockCUDACore PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")

# CUPTI is not linked, but loaded when it is needed.
if(TARGET CUDA::cupti)
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_directory)
  target_include_directories(PenstockCUDACore SYSTEM PRIVATE $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  set_source_files_properties(internal/Cupti/Library.cpp PROPERTIES
    COMPILE_DEFINITIONS PENSTOCK_CUPTI_DIRECTORY="${cupti_directory}")
endif()
