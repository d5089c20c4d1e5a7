find_path(CFITSIO_INCLUDE_DIR fitsio.h PATH_SUFFIXES cfitsio)
find_library(CFITSIO_LIBRARY cfitsio)
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h)
find_library(LIBDEFLATE_LIBRARY deflate)
find_path(ERFA_INCLUDE_DIR erfa.h)
find_library(ERFA_LIBRARY erfa)
if(NOT (CFITSIO_INCLUDE_DIR AND CFITSIO_LIBRARY AND LIBDEFLATE_INCLUDE_DIR AND LIBDEFLATE_LIBRARY AND ERFA_INCLUDE_DIR
        AND ERFA_LIBRARY))
  message(STATUS "Leaving out the Spectro plugin: it needs libcfitsio-dev, libdeflate-dev and liberfa-dev.")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
penstock_add_plugin(Spectro SOURCES ${sources} CUDA_SOURCES ${cuda_sources})
target_include_directories(Spectro SYSTEM PUBLIC ${CFITSIO_INCLUDE_DIR} PRIVATE ${LIBDEFLATE_INCLUDE_DIR} ${ERFA_INCLUDE_DIR})
target_link_libraries(Spectro PUBLIC ${CFITSIO_LIBRARY} PRIVATE ${LIBDEFLATE_LIBRARY} ${ERFA_LIBRARY})

# Only the files that loop over pixels and matrices are worth the optimiser's time.
target_compile_options(Spectro PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1>")
set_source_files_properties(
  Extraction/Cpu/Extract.cpp Extraction/Cpu/Matrices.cpp Frames/FrameFile.cpp Frames/ImageFile.cpp Frames/Scores.cpp
  Model/Project.cpp Spots/Stamps.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-math-errno;-fno-trapping-math")
# Rounding decides which rows a patch has, so it must be the same on every machine.
set_source_files_properties(Spots/Spots.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")
