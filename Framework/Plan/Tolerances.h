#pragma once

// What each product declares about its agreement, as the job's [tolerances.LABEL] sections adjust it.

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

struct ToleranceSection : Component {
  Parameter<std::vector<std::string>> products{
      this, "products", {}, "Labels, or label.output; if left out, the section's own label"};
  Parameter<std::vector<std::string>> columns{
      this, "columns", {}, "What `absolute` and `relative` apply to; if left out, every floating-point column"};
  Parameter<double> absolute{this, "absolute", 0, "The difference allowed, in the column's unit", Range{0}};
  Parameter<double> relative{this, "relative", 0, "More allowed, as a fraction of the reference's value", Range{0}};
  Parameter<std::vector<std::string>> key{
      this, "key", {}, "The columns that identify an object, if the rows have no fixed order"};
  Parameter<double> share{this, "share", 1, "The fraction of all objects that must agree", Range{0, 1}};

  void check() const override {
    if (*share == 0) throw UsageError("a share of 0 would pass anything; give one above 0");
  }
};

inline bool isToleranceSection(const Section& section) { return section.name.starts_with("tolerances."); }

// By product, of a plan that has been wired.
std::vector<AgreementRules> agreementRules(const Plan& plan, const JobFile& job, FaultList& faults);

}  // namespace penstock::detail
