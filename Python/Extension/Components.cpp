// Modules that call the user's functions. The package checks what they are given. They only borrow from Python, since
// any thread may destroy them: the caller keeps the functions until the job has ended.

#include <deque>

#include "Framework/Job.h"
#include "Python/Extension/Casters.h"
#include "Python/Extension/OwnedSchema.h"

namespace penstock::python {

class CallingModule : public Module {
 public:
  CallingModule(nb::handle calls, const std::vector<std::string>& inputs, const std::string& output,
                const PlainSchema& schema)
      : calls_(calls), schema_(schema), output_(this, output, schema_.schema()) {
    for (const std::string& input : inputs) inputs_.emplace_back(this, input, "An argument of the function");
  }

  // It waits for the GIL.
  bool blocks() const override { return true; }

  void prepare(Setup& /*setup*/) override {
    std::vector<PlainSchema> schemas;
    for (const AnyInput& input : inputs_) schemas.push_back(plainSchemaOf(input.schema()));
    inPython([&] { calls_.attr("prepare")(schemas); });
  }

 protected:
  void callOnHost(Event& event) const {
    inPython([&] {
      nb::list copies;
      for (const AnyInput& input : inputs_) {
        const AnyView rows = event.get(input);
        nb::list columns;
        for (std::size_t index = 0; index < input.schema().columns.size(); ++index) {
          columns.append(toArray(rows.column(index)));
        }
        copies.append(nb::make_tuple(rows.size, columns));
      }
      const auto [size, made] = nb::cast<std::pair<std::size_t, std::vector<Bytes>>>(calls_.attr("on_host")(copies));
      const AnyBuffer rows = event.create(output_, size);
      for (std::size_t index = 0; index < made.size(); ++index) {
        const std::span<std::byte> column = rows.column(index);
        std::copy_n(reinterpret_cast<const std::byte*>(made[index].data()), column.size(), column.begin());
      }
    });
  }

  void callOnDevice(Batch& batch) const {
    const bool isFilter = schema_.schema().name == Decision::collectionName;
    const AnyDeviceView output = batch.create(output_, isFilter ? batch.oneRowEach() : batch.get(inputs_.front()).rows);
    std::vector<std::pair<std::vector<std::uint32_t>, std::vector<std::uintptr_t>>> inputs;
    for (const AnyInput& input : inputs_) {
      const AnyDeviceView view = batch.get(input);
      const std::span<const std::uint32_t> offsets = batch.waitForOffsets(view.rows);
      if (offsets.empty()) return;
      inputs.emplace_back(std::vector(offsets.begin(), offsets.end()), addressesOf(view));
    }
    inPython(
        [&] { calls_.attr("on_device")(batch.native().device, batch.native().handle, inputs, addressesOf(output)); });
  }

 private:
  static std::vector<std::uintptr_t> addressesOf(const AnyDeviceView& view) {
    std::vector<std::uintptr_t> addresses;
    for (void* column : view.columns) addresses.push_back(reinterpret_cast<std::uintptr_t>(column));
    return addresses;
  }

  Parameter<std::string> code_{this, "code", required, "Stands for the functions in the job's identity"};
  nb::handle calls_;
  OwnedSchema schema_;
  AnyOutput output_;
  std::deque<AnyInput> inputs_;
};

// A module's type says where it can run.
struct PythonModule : CallingModule {
  using CallingModule::CallingModule;
  void produce(Event& event) const { callOnHost(event); }
};
struct PythonGpuModule : CallingModule {
  using CallingModule::CallingModule;
  void acquire(Batch& batch) const override { callOnDevice(batch); }
};
struct PythonPortableModule : PythonModule {
  using PythonModule::PythonModule;
  void acquire(Batch& batch) const override { callOnDevice(batch); }
};

namespace {

GivenComponent makeModule(const std::string& section, const nb::object& calls, const std::vector<std::string>& inputs,
                          const std::string& output, const PlainSchema& schema, bool onCpu, bool onGpu) {
  if (!onGpu) return {section, std::make_shared<PythonModule>(calls, inputs, output, schema)};
  if (!onCpu) return {section, std::make_shared<PythonGpuModule>(calls, inputs, output, schema)};
  return {section, std::make_shared<PythonPortableModule>(calls, inputs, output, schema)};
}

nb::object makeDeviceArray(std::uintptr_t address, const std::vector<std::size_t>& shape, char kind, std::uint8_t bytes,
                           int device, const nb::object& owner) {
  using Code = nb::dlpack::dtype_code;
  const Code integer = kind == 'i' ? Code::Int : Code::UInt;
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(kind == 'f' ? Code::Float : integer),
                               static_cast<std::uint8_t>(8 * bytes), 1};
  const int deviceType = device < 0 ? nb::device::cpu::value : nb::device::cuda::value;
  return nb::ndarray<nb::array_api>(reinterpret_cast<void*>(address), shape.size(), shape.data(), owner, nullptr, type,
                                    deviceType, std::max(device, 0))
      .cast(nb::rv_policy::reference);
}

}  // namespace

void bindComponents(nb::module_& module) {
  nb::class_<GivenComponent>(module, "Component");  // NOLINT(bugprone-unused-raii)
  module.def("make_module", makeModule).def("make_device_array", makeDeviceArray);
}

}  // namespace penstock::python
