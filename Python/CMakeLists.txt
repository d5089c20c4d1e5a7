find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND OR PENSTOCK_SANITIZER)
  message(STATUS "Leaving out the Python package: it needs Python 3.11 or later, its headers, and nanobind.")
  return()
endif()

# In a wheel the package's folder is also the prefix of the installation. The build folder's gets links to look alike.
set(package ${PROJECT_BINARY_DIR}/python/penstock)
set(libraries $<IF:$<BOOL:${SKBUILD}>,$ORIGIN/lib,$ORIGIN/../../lib>)

function(add_extension target name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  nanobind_add_module(${target} NB_SUPPRESS_WARNINGS ${sources})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "${libraries};${libraries}/penstock")
  if(SKBUILD)
    install(TARGETS ${target} DESTINATION .)
  endif()
endfunction()

add_extension(PenstockPython _core Extension)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(PenstockPython PRIVATE Penstock::Framework)
target_compile_definitions(PenstockPython PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")

if(TARGET Linalg)
  add_extension(PenstockPythonLinalg _linalg Linalg)
  target_include_directories(PenstockPythonLinalg PRIVATE ${PROJECT_SOURCE_DIR}/Plugins/Linalg/Interface)
  target_link_libraries(PenstockPythonLinalg PRIVATE Linalg)
  add_dependencies(PenstockPythonLinalg PenstockLinalgLapack)
  set(other_extensions PenstockPythonLinalg)
endif()

if(SKBUILD)
  add_dependencies(PenstockPython program ${other_extensions})
  return()
endif()
file(MAKE_DIRECTORY ${package}/share/penstock ${package}/linalg)
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/penstock CONFIGURE_DEPENDS
  penstock/*.py penstock/*.pyi penstock/py.typed)
foreach(name IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/penstock/${name} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/jobs ${package}/share/penstock/jobs SYMBOLIC)
