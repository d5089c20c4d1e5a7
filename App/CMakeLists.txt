file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(penstock ${sources})
target_link_libraries(penstock PRIVATE PenstockValidation)
add_dependencies(program penstock)
target_compile_definitions(penstock PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")

# For scripts that take a program's path.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK penstock ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/penstock-pixeltrack SYMBOLIC)
