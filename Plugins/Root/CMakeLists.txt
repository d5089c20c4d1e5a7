find_package(ROOT 6.38 CONFIG QUIET COMPONENTS ROOTNTuple)
file(GLOB sources CONFIGURE_DEPENDS *.cpp File/*.cpp)
if(NOT ROOT_FOUND)
  message(STATUS "Leaving out the Root plugin: it needs ROOT 6.38 or later (see environment.yml).")
  if(PENSTOCK_TESTS)
    # The part that needs no ROOT, for scripts/reference and scripts/lint. No job finds it, and it is not installed.
    add_library(RootDeclarations MODULE ${sources})
    target_link_libraries(RootDeclarations PRIVATE Penstock::Framework nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
    set_target_properties(RootDeclarations PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/declarations)
  endif()
  return()
endif()

penstock_add_plugin(Root SOURCES ${sources})
target_link_libraries(Root PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Every command loads every plugin, so ROOT is linked to this, which the plugin loads on first use.
file(GLOB sources CONFIGURE_DEPENDS Library/*.cpp)
add_library(PenstockRootLibrary MODULE ${sources})
target_link_libraries(PenstockRootLibrary PRIVATE Penstock::Framework ROOT::ROOTNTuple ROOT::RIO ROOT::Core)
add_dependencies(Root PenstockRootLibrary)
add_dependencies(program PenstockRootLibrary)
