#pragma once

// A job of test modules, and a fixture that runs it on the emulated device and on a GPU.

#include "Framework/Scheduler/JobState.h"
#include "Framework/Testing.h"
#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {

// With `middle` on the CPU, or after `total`, a batch makes several trips to the device.
inline JobFile pipeline() {
  return JobFile::parse(R"(
    source = {type = "TestNumbers"}
    conditions.shift = {type = "TestOffset", amount = 5}
    [modules]
    first = {type = "TestRepeat", numbers = "source"}
    middle = {type = "TestAdd", numbers = "first"}
    last = {type = "TestRepeat", numbers = "middle", times = 2}
    total = {type = "TestTotal", numbers = "last"}
    after = {type = "TestAdd", numbers = "total"}
    some = {type = "TestFilter", numbers = "first", least = 5}
    few = {type = "TestFilter", numbers = "middle", most = 200}
    wrong = {type = "TestMistake", numbers = "source"}
  )",
                        "pipeline");
}

// The pipeline, planned for the emulated device but not started.
inline std::shared_ptr<detail::JobState> emulatedJob(const std::vector<std::string>& settings, TaskPlace place = {}) {
  JobFile file = pipeline();
  file.setFromText("process.backend", "emulated", "test");
  applySettings(file, settings);
  return std::make_shared<detail::JobState>(detail::makePlan(file), std::move(place), nullptr);
}

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  static std::vector<std::string> with(std::vector<std::string> settings) {
    for (std::string& setting : settings) {
      if (setting.find('.') > setting.find('=')) setting.insert(0, "process.");
    }
    settings.insert(settings.begin(), {"process.backend=" + GetParam(), "process.threads=3"});
    return settings;
  }

  // Runs the pipeline on the device, and expects the bytes that the CPU gives.
  static Summary runAndCompare(const std::vector<std::string>& keep, std::vector<std::string> settings) {
    const Collected fromDevice = collect(pipeline(), keep, with(settings));
    settings.insert(settings.end(), {"backend=cpu", "memory=auto"});
    EXPECT_EQ(firstDifference(fromDevice, collect(pipeline(), keep, with(settings))), "")
        << testing::PrintToString(settings);
    return fromDevice.summary;
  }

  std::shared_ptr<detail::HostDeviceState> emulated_ = emulateDevice();
};

}  // namespace penstock::test
