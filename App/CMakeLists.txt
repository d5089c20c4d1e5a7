file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(penstock ${sources})
target_link_libraries(penstock PRIVATE Penstock::Framework)
target_compile_definitions(penstock PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")
