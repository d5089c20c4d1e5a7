#include "Plugins/Root/File/Record.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "Framework/ColumnType.h"
#include "Framework/Digest.h"

namespace penstock::root {
namespace {

using Json = nlohmann::json;

constexpr char formatName[] = "penstock-rntuple";
constexpr unsigned formatVersion = 1;

constexpr Column numberOf(NumberKind kind, std::size_t bytes) { return {"", "", kind, bytes, 1, ""}; }
constexpr Column numberTypes[] = {numberOf(NumberKind::Signed, 1),   numberOf(NumberKind::Signed, 2),
                                  numberOf(NumberKind::Signed, 4),   numberOf(NumberKind::Signed, 8),
                                  numberOf(NumberKind::Unsigned, 1), numberOf(NumberKind::Unsigned, 2),
                                  numberOf(NumberKind::Unsigned, 4), numberOf(NumberKind::Unsigned, 8),
                                  numberOf(NumberKind::Floating, 4), numberOf(NumberKind::Floating, 8)};

Column numberNamed(const std::string& type, std::string_view column, const std::string& product) {
  const auto* found = std::ranges::find(numberTypes, type, numberTypeName);
  if (found != std::end(numberTypes)) return *found;
  throw Error(fmt::format("the column '{}' of {} is of {}, which RNTuple cannot hold", column, product, type));
}

template <class Number>
std::uint64_t digestOfAll(const std::vector<Number>& numbers) {
  return digestOf(std::as_bytes(std::span(numbers)));
}

Json productToJson(const StoredProduct& product) {
  Json columns = Json::array();
  for (const Column& column : product.schema->columns) {
    columns.push_back({{"name", column.name},
                       {"type", numberTypeName(column)},
                       {"width", column.numbersPerRow},
                       {"unit", column.unit},
                       {"target", column.target}});
  }
  return {{"name", product.name}, {"short_name", product.context.shortName}, {"collection", product.schema->name},
          {"columns", columns},   {"targets", product.context.targets},      {"inputs", product.context.inputs}};
}

Json skippedToJson(const std::vector<SkippedEvent>& events) {
  Json list = Json::array();
  for (const auto& [number, id, module, cause, job] : events) {
    list.push_back(
        {{"number", number}, {"run", id.run}, {"event", id.event}, {"module", module}, {"cause", cause}, {"job", job}});
  }
  return list;
}

Json clusterToJson(const ClusterRecord& cluster) {
  Json lists = Json::array();
  for (const ClusterRecord::List& list : cluster.lists) {
    lists.push_back({{"rows", list.rows}, {"offsets", list.offsetsDigest}, {"columns", list.columnDigests}});
  }
  return {{"events", cluster.events}, {"ids", cluster.idDigests}, {"products", lists}};
}

// What parsed products point into.
struct ParsedSchemas {
  StoredProduct add(const Json& product) {
    const std::string name = product.at("name");
    std::vector<Column>& own = columns.emplace_back();
    for (const Json& described : product.at("columns")) {
      const std::string_view columnName = keep(described.at("name"));
      Column& column = own.emplace_back(numberNamed(described.at("type"), columnName, name));
      column.name = columnName;
      column.numbersPerRow = described.at("width").get<std::uint32_t>();
      column.unit = keep(described.at("unit"));
      column.target = keep(described.at("target"));
      if (column.numbersPerRow == 0 || (!column.target.empty() && numberTypeName(column) != "int32")) {
        throw Error(fmt::format("its record of the column '{}' of {} is faulty", column.name, name));
      }
    }
    if (own.empty()) throw Error(fmt::format("its record gives {} no columns", name));
    return {name,
            &schemas.emplace_back(Schema{keep(product.at("collection")), own}),
            {product.at("short_name"), product.at("targets"), product.at("inputs")}};
  }
  std::string_view keep(const Json& text) { return texts.emplace_back(text.get<std::string>()); }

  std::deque<std::string> texts;
  std::deque<std::vector<Column>> columns;
  std::deque<Schema> schemas;
};

std::vector<SkippedEvent> skippedFromJson(const Json& list) {
  std::vector<SkippedEvent> events;
  for (const Json& event : list) {
    events.push_back({event.at("number"),
                      {event.at("run"), event.at("event")},
                      event.at("module"),
                      event.at("cause"),
                      event.at("job")});
  }
  return events;
}

ClusterRecord clusterFromJson(const Json& described, std::span<const StoredProduct> products) {
  ClusterRecord cluster{described.at("events"), described.at("ids"), {}};
  for (std::size_t product = 0; product < products.size(); ++product) {
    const Json& list = described.at("products").at(product);
    cluster.lists.push_back({list.at("rows"), list.at("offsets"), list.at("columns")});
  }
  return cluster;
}

Record recordFromJson(const Json& json) {
  const auto schemas = std::make_shared<ParsedSchemas>();
  Record record;
  record.version = json.at("penstock_version");
  record.job = json.at("job");
  record.provenance = {json.at("identity"), json.at("shard"), json.at("shards")};
  if (record.provenance.shard >= record.provenance.shards) throw Error("its record of its shard is faulty");
  record.compression = json.at("compression");
  json.at("hardware").get_to(record.hardware);
  for (const Json& product : json.at("products")) {
    if (std::ranges::count(record.products, product.at("name").get<std::string>(), &StoredProduct::name) > 0) {
      throw Error("its record lists a product twice");
    }
    record.products.push_back(schemas->add(product));
  }
  record.skipped = skippedFromJson(json.at("skipped"));
  record.skippedEarlier = skippedFromJson(json.at("skipped_earlier"));
  json.at("rejected").get_to(record.rejected);
  for (const Json& cluster : json.at("clusters")) record.clusters.push_back(clusterFromJson(cluster, record.products));
  record.ownerOfSchemas = schemas;
  return record;
}

}  // namespace

ClusterRecord ClusterRecord::of(const Cluster& cluster) {
  ClusterRecord record{cluster.numbers.size(),
                       {digestOfAll(cluster.numbers), digestOfAll(cluster.runs), digestOfAll(cluster.events)},
                       {}};
  for (const Cluster::List& list : cluster.lists) {
    List& own = record.lists.emplace_back(List{list.offsets.back(), digestOfAll(list.offsets), {}});
    for (const std::vector<std::byte>& column : list.columns) own.columnDigests.push_back(digestOfAll(column));
  }
  return record;
}

Record Record::parse(std::string_view text) {
  try {
    const Json json = Json::parse(text, nullptr, false);
    if (!json.is_object() || json.value("format", "") != formatName) {
      throw ForeignFile("it is a ROOT file, but not one of Penstock's");
    }
    if (const std::uint64_t version = json.at("format_version"); version > formatVersion) {
      throw Error(fmt::format("its format has version {}, and this Penstock reads up to version {}; use a newer one",
                              version, formatVersion));
    }
    return recordFromJson(json);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("its record is faulty: {}", error.what()));
  }
}

std::string Record::toJson() const {
  Json json{{"format", formatName},
            {"format_version", formatVersion},
            {"penstock_version", version},
            {"job", job},
            {"identity", provenance.identity},
            {"shard", provenance.shard},
            {"shards", provenance.shards},
            {"compression", compression},
            {"hardware", hardware},
            {"products", Json::array()},
            {"skipped", skippedToJson(skipped)},
            {"skipped_earlier", skippedToJson(skippedEarlier)},
            {"rejected", rejected},
            {"clusters", Json::array()}};
  for (const StoredProduct& product : products) json["products"].push_back(productToJson(product));
  for (const ClusterRecord& cluster : clusters) json["clusters"].push_back(clusterToJson(cluster));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void requireStorable(const StoredProduct& product) {
  for (const Column& column : product.schema->columns) numberNamed(numberTypeName(column), column.name, product.name);
}

}  // namespace penstock::root
