# CMake's search for HDF5 compiles C.
enable_language(C)
find_package(HDF5 1.10.7 COMPONENTS C)
find_package(ZLIB)
if(NOT HDF5_FOUND OR NOT ZLIB_FOUND OR HDF5_IS_PARALLEL)
  message(STATUS "Leaving out the Hdf5 plugin: it needs a serial HDF5 and zlib (libhdf5-dev, zlib1g-dev)")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
penstock_add_plugin(Hdf5 SOURCES ${sources})
target_link_libraries(Hdf5 PUBLIC HDF5::HDF5 PRIVATE ZLIB::ZLIB)
