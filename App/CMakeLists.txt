file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(penstock ${sources})
target_link_libraries(penstock PRIVATE PenstockValidation)
add_dependencies(program penstock)
add_dependencies(penstock PenstockTesting)  # which the installed package needs

# For scripts that take a program's path.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK penstock ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/penstock-pixeltrack SYMBOLIC)
file(CREATE_LINK penstock ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/spex SYMBOLIC)
file(CREATE_LINK penstock ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/desi_extract_spectra SYMBOLIC)

# The files that `penstock new` writes are compiled in.
file(GLOB template_files CONFIGURE_DEPENDS NewProject/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template_files})
set(entries "")
foreach(path IN LISTS template_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"text(${text})text\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/NewProject.inc CONTENT "@entries@" @ONLY)
set_source_files_properties(New.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
