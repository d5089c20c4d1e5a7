# Writes a source file that lists the types and commands of every plugin in the tree, whether it gets built or not.
function(write_shipped_names output)
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/Plugins/*.cpp ${PROJECT_SOURCE_DIR}/Plugins/*.cu ${PROJECT_SOURCE_DIR}/Framework/Builtin/*.cpp)
  set(entries "")
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "^(Plugins/)?([^/]+)/.*" "\\2" library ${source})
    file(READ ${PROJECT_SOURCE_DIR}/${source} text)
    string(REGEX MATCHALL "\nPENSTOCK_(REGISTER|COMMAND)\\([ \n]*\"?[A-Za-z0-9_-]+" found "${text}")
    list(TRANSFORM found REPLACE ".*[( \"\n]([^( \"\n]+)$" "{\"\\1\", \"${library}\"},\n")
    string(APPEND entries ${found})
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "Framework/Backend/ShippedNames.h"

const std::map<std::string, std::string>& penstock::detail::shippedNames() {
  static const std::map<std::string, std::string> names{
@entries@};
  return names;
}
]])
endfunction()
