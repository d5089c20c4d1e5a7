#include "Framework/Plan/Roll.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "Framework/Fold.h"

namespace penstock::detail {

std::optional<Roll> readRoll(const Node& output, FaultList& faults) {
  const std::optional<std::vector<std::string>> rules = textsOf(output.section, "roll", faults);
  if (!rules || rules->empty()) return std::nullopt;
  const Origin& origin = output.section.find("roll")->origin;
  if (output.type->make == nullptr || dynamic_cast<const UntypedFold*>(output.component.get()) != nullptr ||
      !static_cast<const Sink&>(*output.component).allowsShards()) {
    faults.add(origin, fmt::format("{} needs all events in one go, so it cannot roll over", output.describe()));
    return std::nullopt;
  }
  Roll roll;
  for (const std::string& rule : *rules) {
    const std::string word = boost::to_lower_copy(rule);
    if (word == "run" || word == "block") {
      roll.withRun = true;
      roll.withBlock = roll.withBlock || word == "block";
    } else if (const std::uint64_t bytes = parseBytes(rule).value_or(0); bytes > 0) {
      roll.bytes = std::min(roll.bytes, bytes);
    } else {
      faults.add(origin, fmt::format(R"({}.roll is {}; give "block", "run", a size such as "2GB", or a list of those)",
                                     output.section.name, toToml(rule)));
    }
  }
  return roll;
}

}  // namespace penstock::detail
