#pragma once

// The members by which a component says what it reads, makes and keeps.

#include <string>
#include <typeinfo>
#include <vector>

#include "Framework/Collection.h"
#include "Framework/Component.h"
#include "Framework/Error.h"
#include "Framework/Parameter.h"

namespace penstock {
namespace detail {

enum class PortKind : std::uint8_t {
  Input,
  HostInput,
  AnyInputs,
  Output,
  HostOutput,
  PinnedResult,
  Conditions,
  ConditionsOutput,
  SlotState,
  Room,
  Failure,
  Folded,
  Unconnected  // an Optional that the job leaves out
};

struct ProductType {
  const std::type_info* identity = nullptr;  // null for an AnyOutput, and both for an AnyInput until it is wired
  const Schema* schema = nullptr;            // null unless it is a collection
};

template <class T>
ProductType productType() {
  if constexpr (Collection<T>) {
    return {&typeid(T), &schemaOf<T>()};
  } else {
    return {&typeid(T), nullptr};
  }
}

class Port {
 public:
  Port(Component* owner, PortKind portKind, ProductType portType, const char* portName, const char* portHelp)
      : kind(portKind), type(portType), name(portName), help(portHelp) {
    owner->ports_.push_back(this);
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  void requireConnected() const {
    if (kind == PortKind::Unconnected)
      throw Error("it read '" + name + "', which the job does not give; test it first");
  }

  PortKind kind;
  bool isOptional = false;
  bool isRead = true;  // of an output, from prepare on: if false, nothing looks at its rows
  ProductType type;
  std::string name;
  std::string help;
  std::uint32_t id = 0;  // into the plan's table for this kind of port
};

template <PortKind portKind, class T>
struct TypedPort : Port {
  TypedPort(Component* owner, const char* portName, const char* portHelp)
      : Port(owner, portKind, productType<T>(), portName, portHelp) {}
};

}  // namespace detail

// A product, wanted where the module runs: on the device in acquire, on the host in the CPU's produce.
//   Input<Hits> hits{this, "hits", "What the tracks are made from"};
// The job file gives that key a label, or "label.output". Inputs of different types may share a key.
// A product is a collection or, on the host only, any other type.
template <class T>
using Input = detail::TypedPort<detail::PortKind::Input, T>;

// A product that is made where the module runs.
template <class T>
using Output = detail::TypedPort<detail::PortKind::Output, T>;

// Products that are on the host even when the module runs on a device.
template <class T>
using HostInput = detail::TypedPort<detail::PortKind::HostInput, T>;
template <class T>
using HostOutput = detail::TypedPort<detail::PortKind::HostOutput, T>;

// A device collection that acquire creates for the module's own produce, which reads it from pinned memory.
template <Collection T>
using PinnedResult = detail::TypedPort<detail::PortKind::PinnedResult, T>;

// A constant table of plain records. The key may be left out when only one table of the job has this type.
template <class Record>
requires std::is_trivially_copyable_v<Record>
using Conditions = detail::TypedPort<detail::PortKind::Conditions, Record>;
template <class Record>
requires std::is_trivially_copyable_v<Record>
using ConditionsOutput = detail::TypedPort<detail::PortKind::ConditionsOutput, Record>;

// An input or a table that a job may leave out. It is false then, from prepare on:
//   Optional<Input<Vertices>> vertices{this, "vertices", "If given, only tracks near one are kept"};
template <class Wanted>
struct Optional : Wanted {
  Optional(Component* owner, const char* portName, const char* portHelp) : Wanted(owner, portName, portHelp) {
    this->isOptional = true;
  }

  explicit operator bool() const { return this->kind != detail::PortKind::Unconnected; }
};

// Any number of collections, for a sink that works from their column lists. A bare label means all of its collections.
struct AnyInputs : detail::Port {
  AnyInputs(Component* owner, const char* portName, const char* portHelp)
      : Port(owner, detail::PortKind::AnyInputs, {}, portName, portHelp) {}

  struct Product {
    std::string name;  // "label.output"
    const Schema* schema;
    std::uint32_t id;
  };
  std::vector<Product> products;  // filled in before prepare
  bool staysOnDevice = false;     // internal: for JobOptions::batchesStayOnDevice
};

// One collection of any type. Of a label with several, it takes the output that has the label's name.
struct AnyInput : detail::Port {
  AnyInput(Component* owner, const std::string& portName, const char* portHelp)
      : Port(owner, detail::PortKind::Input, {}, portName.c_str(), portHelp) {}

  // From prepare on.
  const Schema& schema() const { return *type.schema; }
};

// A collection that is known only by its column list, which must outlive it. It feeds any input whose collection has
// that name and those columns. Unless it `isRead`, it need not be created.
struct AnyOutput : detail::Port {
  AnyOutput(Component* owner, const std::string& portName, const Schema& schema)
      : Port(owner, detail::PortKind::Output, {nullptr, &schema}, portName.c_str(), "") {}
};

// A filter is a module with an Output<Decision>, of one row for each event. A module or an output with
// `when = "LABEL"` sees only the events that it accepts, and so does all that reads from such a module.
PENSTOCK_COLLECTION(Decision, (std::uint8_t, accept, ""));

// One default-constructed T in each slot, kept from event to event: working memory. Results must not depend on it.
template <class T>
struct SlotState : detail::Port {
  explicit SlotState(Component* owner) : Port(owner, detail::PortKind::SlotState, {}, "", "") {}
};

// Device rows whose number only a kernel learns. It is also a parameter: the rows for each event to start with.
struct Room : detail::Port {
  Room(Component* owner, const char* portName, std::uint32_t rowsPerEvent, const char* portHelp)
      : Port(owner, detail::PortKind::Room, {}, portName, portHelp), start(owner, portName, rowsPerEvent, portHelp) {}

  Parameter<std::uint32_t> start;
};

// A reason for which a kernel can fail an event. The CPU implementation throws Error(failure.message()).
struct Failure : detail::Port {
  Failure(Component* owner, const char* text) : Port(owner, detail::PortKind::Failure, {}, "", text) {}

  const std::string& message() const { return help; }
};

}  // namespace penstock
