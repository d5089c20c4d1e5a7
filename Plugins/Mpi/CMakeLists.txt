set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "Leaving out the Mpi plugin: it needs Open MPI (libopenmpi-dev).")
  return()
endif()

penstock_add_plugin(Mpi SOURCES MpiRanks.cpp)
target_link_libraries(Mpi PRIVATE MPI::MPI_CXX)
# Apart from the other plugins, since it is loaded only under mpirun.
set_target_properties(Mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/penstock/mpi)
