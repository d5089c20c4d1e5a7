#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "Framework/Collection.h"

namespace penstock::python {

// Name, unit, NumPy's letter for the kind of number, bytes of a number, numbers in a row, and the target of an index.
using PlainColumn = std::tuple<std::string, std::string, char, std::size_t, std::size_t, std::string>;
using PlainSchema = std::pair<std::string, std::vector<PlainColumn>>;

inline constexpr std::string_view kindLetters = "iuf";  // by NumberKind

inline PlainSchema plainSchemaOf(const Schema& schema) {
  PlainSchema plain{std::string(schema.name), {}};
  for (const Column& column : schema.columns) {
    plain.second.emplace_back(column.name, column.unit, kindLetters.at(static_cast<std::size_t>(column.kind)),
                              column.numberBytes, column.numbersPerRow, column.target);
  }
  return plain;
}

// A column list that was made in Python.
class OwnedSchema {
 public:
  explicit OwnedSchema(PlainSchema plain) : plain_(std::move(plain)) {
    for (const auto& [name, unit, kind, bytes, numbers, target] : plain_.second) {
      columns_.push_back({name, unit, static_cast<NumberKind>(kindLetters.find(kind)), bytes, numbers, target});
    }
    schema_ = {plain_.first, columns_};
  }
  OwnedSchema(const OwnedSchema&) = delete;
  OwnedSchema& operator=(const OwnedSchema&) = delete;

  const Schema& schema() const { return schema_; }

 private:
  PlainSchema plain_;
  std::vector<Column> columns_;
  Schema schema_;
};

}  // namespace penstock::python
