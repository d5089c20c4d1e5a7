#pragma once

// What a module, source, sink or conditions source includes.

#include <memory>

#include "Framework/Batch.h"
#include "Framework/Error.h"
#include "Framework/Event.h"
#include "Framework/Setup.h"

namespace penstock::detail {

using Role = ComponentRole;

struct ComponentType {
  const char* name = nullptr;
  const char* help = nullptr;
  Role role = Role::Module;
  std::unique_ptr<Component> (*make)() = nullptr;
  void (*produce)(const Component&, Event&) = nullptr;
  void (*acquire)(const Component&, Batch&) = nullptr;
  void (*complete)(const Component&, CompletedEvent&) = nullptr;
};

bool registerComponent(int builtForVersion, const ComponentType& type) noexcept;

template <class T, class Argument>
concept Produces = requires {
  static_cast<void (T::*)(Argument&) const>(&T::produce);
};

template <class T>
concept Acquires = std::is_base_of_v<Module, T> && !std::is_same_v<decltype(&T::acquire), decltype(&Module::acquire)>;

template <class T>
concept ChangesItself = requires {
  static_cast<void (T::*)(Event&)>(&T::produce);
}
|| requires { static_cast<void (T::*)(CompletedEvent&)>(&T::produce); }
|| requires { static_cast<void (T::*)(Batch&)>(&T::acquire); };

#if defined(__CUDACC__) && PENSTOCK_WITH_CUDA
#define PENSTOCK_DETAIL_UNDER_NVCC true
#else
#define PENSTOCK_DETAIL_UNDER_NVCC false
#endif

template <class T, bool isUnderNvcc = false>
ComponentType componentType(const char* name, const char* help) noexcept {
  static_assert(!ChangesItself<T>, "produce and acquire must be const: all slots share the module. Use a SlotState");
  ComponentType type{name, help, Role::Module};
  if constexpr (std::is_default_constructible_v<T>) {
    type.make = []() -> std::unique_ptr<Component> { return std::make_unique<T>(); };
  }
  if constexpr (std::is_base_of_v<Source, T>) {
    type.role = Role::Source;
    type.produce = [](const Component& self, Event& event) { static_cast<const Source&>(self).produce(event); };
  } else if constexpr (std::is_base_of_v<ConditionsSource, T>) {
    type.role = Role::Conditions;
  } else if constexpr (std::is_base_of_v<Sink, T>) {
    type.role = Role::Sink;
  } else {
    static_assert(std::is_base_of_v<Module, T>, "derive from Module, Source, Sink or ConditionsSource");
    static_assert(
        Produces<T, Event> || Acquires<T>,
        "a module needs a public produce(Event&) or acquire(Batch&); one with only acquire goes under CUDA_SOURCES");
    static_assert(
        requires { &T::acquire; }, "acquire must be public, and the only function of that name");
    static_assert(
        Acquires<T> || !isUnderNvcc || T::isCpuOnly,
        "this module has no `void acquire(Batch&) const`; is it misspelt? If it is for the CPU alone, put it in "
        "a .cpp file, or give it `static constexpr bool isCpuOnly = true`");
  }
  if constexpr (std::is_base_of_v<Module, T> && Produces<T, Event>) {
    type.produce = [](const Component& self, Event& event) { static_cast<const T&>(self).produce(event); };
  }
  if constexpr (Acquires<T>) {
    type.acquire = [](const Component& self, Batch& batch) { static_cast<const T&>(self).acquire(batch); };
  }
  if constexpr (Produces<T, CompletedEvent>) {
    type.complete = [](const Component& self, CompletedEvent& event) { static_cast<const T&>(self).produce(event); };
  }
  return type;
}

}  // namespace penstock::detail

// Makes the class's name a `type` in job files.
#define PENSTOCK_REGISTER(Class, help)                                                                         \
  static_assert(std::is_default_constructible_v<Class>, "it is abstract, or its constructor takes arguments"); \
  [[maybe_unused]] static const bool penstockRegistered##Class = ::penstock::detail::registerComponent(        \
      ::penstock::detail::interfaceVersion,                                                                    \
      ::penstock::detail::componentType<Class, PENSTOCK_DETAIL_UNDER_NVCC>(#Class, help))
