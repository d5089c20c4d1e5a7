file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
penstock_add_plugin(Pixel SOURCES ${sources} CUDA_SOURCES ${cuda_sources})

# The CPU and the GPU give the same bits only if neither fuses a multiplication with an addition.
target_compile_options(Pixel PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>")
