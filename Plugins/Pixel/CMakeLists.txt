find_path(ISAL_INCLUDE_DIR isa-l/crc.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
penstock_add_plugin(Pixel SOURCES ${sources} CUDA_SOURCES ${cuda_sources})
target_include_directories(Pixel SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
target_link_libraries(Pixel PRIVATE ${ISAL_LIBRARY})

# The CPU and the GPU give the same bits only if neither fuses a multiplication with an addition.
target_compile_options(Pixel PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
