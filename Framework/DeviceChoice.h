#pragma once

#include <optional>
#include <string>
#include <vector>

namespace penstock {

class Component;
class Setup;

// What a job allows a component that opens WorkDevices of its own.
struct DeviceChoice {
  std::string backend = "cpu";
  std::vector<int> devices{0};
  std::optional<std::size_t> memoryCap{};  // device plus pinned bytes on each; none allows what is free
};

// A module has the back end that it was placed on. Any other component has the device's if any module does.
DeviceChoice chosenDevices(const Setup& setup, const Component& component);

}  // namespace penstock
