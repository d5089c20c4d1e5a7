#include "Framework/Job.h"
#include "Framework/Types.h"
#include "Python/Extension/Casters.h"
#include "Python/Extension/OwnedSchema.h"

namespace penstock::python {
namespace {

void raiseInPython(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* type = dynamic_cast<const UsageError*>(&error) != nullptr ? "UsageError" : "Error";
    PyErr_SetObject(nb::module_::import_("penstock.errors").attr(type).ptr(), toText(error.what()).ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  nb::register_exception_translator(raiseInPython);
  module.attr("version") = PENSTOCK_VERSION;
  module.def("load_plugins", &loadPlugins)
      .def("has_type", &hasType)
      .def("describe_types", &describeTypes)
      .def("describe_type", &describeComponentType)
      .def("find_collection", [](const std::string& name) { return plainSchemaOf(findCollection(name)); });
  bindComponents(module);
  nb::set_leak_warnings(false);  // a thread that waits for the user's iterator may outlive the interpreter
  bindSources(module);
  bindJobs(module);
}

}  // namespace penstock::python
