#pragma once

#include "Validation/Bench/Table.h"
#include "Validation/Compare/Findings.h"

namespace penstock::compare {

std::string toText(const Findings& findings);
// The middle of that text: the table of products, and the first differences.
std::string describeProducts(const Findings& findings);
std::string toJson(const Findings& findings);
std::string toHtml(const Findings& findings);

// What the text and the page share.
std::string describeComparison(const Findings& findings);
std::string describeVerdict(const Findings& findings);
bench::Table productTable(const Findings& findings);
// Such as "row 3", or "row 3 against 5" where the arms have the object in different rows.
std::string describeObject(const Match& rows);

}  // namespace penstock::compare
