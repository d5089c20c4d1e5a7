find_package(ZLIB REQUIRED)
find_path(LIBCSV_INCLUDE_DIR csv.h)
find_library(LIBCSV_LIBRARY csv)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
penstock_add_plugin(Tracking SOURCES ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/Selection/PixelTrackSelector.cu
  CUDA_SOURCES ${cuda_sources})
target_include_directories(Tracking SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(Tracking PRIVATE ZLIB::ZLIB)
if(LIBCSV_INCLUDE_DIR AND LIBCSV_LIBRARY)
  target_include_directories(Tracking SYSTEM PRIVATE ${LIBCSV_INCLUDE_DIR})
  target_link_libraries(Tracking PRIVATE ${LIBCSV_LIBRARY})
  target_compile_definitions(Tracking PRIVATE PENSTOCK_WITH_LIBCSV=1)
else()
  message(STATUS "Leaving out Tracking's reading of CSV files: it needs libcsv (libcsv-dev).")
  target_compile_definitions(Tracking PRIVATE PENSTOCK_WITH_LIBCSV=0)
endif()

# The CPU and the GPU give the same bits only if neither fuses a multiplication with an addition.
target_compile_options(Tracking PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
