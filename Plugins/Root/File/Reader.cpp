#include "Plugins/Root/File/Reader.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <numeric>

#include "Plugins/Root/File/Keys.h"

namespace penstock::root {
namespace {

std::string cannotRead(const std::filesystem::path& path, std::string_view cause) {
  return fmt::format("cannot read '{}': {}", path.string(), cause);
}

File openFinished(const std::filesystem::path& path) {
  std::error_code unknown;
  if (!exists(path, unknown) && std::filesystem::exists(path.string() + ".partial", unknown)) {
    throw Error(cannotRead(path, "the job that writes it has not finished. If that job has stopped, run it again"));
  }
  return {path, O_RDONLY};
}

bool startsAsRootFile(const File& file) {
  std::array<char, 4> start{};
  if (file.size() >= start.size()) file.readAt(0, std::as_writable_bytes(std::span(start)));
  return std::string_view(start.data(), start.size()) == "root";
}

}  // namespace

template <class Call>
auto Reader::askRoot(const Call& call) const {
  const Library& loaded = library();
  try {
    return call(loaded);
  } catch (const Error& error) {
    fail(fmt::format("it is truncated, damaged or not one of Penstock's; copy or make it again. ROOT says: {}",
                     error.what()));
  }
}

Reader::Reader(const std::filesystem::path& path) : file_(openFinished(path)) {
  readRecord();
  const std::vector<std::uint64_t> found = askRoot([&](const Library& loaded) {
    events_ = loaded.open(pathThrough(file_.descriptor()));
    return events_->eventsOfClusters();
  });
  if (!std::ranges::equal(found, record_.clusters, {}, {}, &ClusterRecord::events)) {
    fail(fmt::format("its {} events are not those that its record lists. Join files with `penstock merge`, not hadd",
                     std::reduce(found.begin(), found.end())));
  }
}

void Reader::readRecord() {
  if (!startsAsRootFile(file_)) throw Record::ForeignFile(cannotRead(file_.path(), "it is not a ROOT file"));
  if (!keysAreIntact(file_)) fail("it is truncated or damaged; copy or make it again");
  const std::string text =
      askRoot([&](const Library& loaded) { return loaded.readRecord(pathThrough(file_.descriptor())); });
  try {
    record_ = Record::parse(text);
  } catch (const Record::ForeignFile& error) {
    throw Record::ForeignFile(cannotRead(file_.path(), error.what()));
  } catch (const Error& error) {
    fail(error.what());
  }
}

std::optional<Provenance> Reader::provenanceOf(const std::filesystem::path& path) {
  try {
    const Reader file(path);
    if (!file.record().provenance.identity.empty()) return file.record().provenance;
    throw Error(fmt::format(
        "Python wrote '{}', so it lacks the identity of its job. Give RootSource a list of such files", path.string()));
  } catch (const Record::ForeignFile&) {
    return std::nullopt;
  }
}

Cluster Reader::read(std::size_t index, const std::vector<bool>& wanted) {
  const ClusterRecord& listed = record_.clusters.at(index);
  const std::vector<std::uint64_t> ids(listed.events);
  Cluster cluster{ids, ids, ids, std::vector<Cluster::List>(record_.products.size())};
  for (std::size_t product = 0; product < cluster.lists.size(); ++product) {
    cluster.lists[product].offsets.resize(listed.events + 1);
    if (!wanted[product]) continue;
    for (const Column& column : record_.products[product].schema->columns) {
      std::size_t bytes = 0;
      if (__builtin_mul_overflow(listed.lists[product].rows, column.rowBytes(), &bytes)) fail("its record is faulty");
      cluster.lists[product].columns.emplace_back(bytes);
    }
  }
  askRoot([&](const Library& /*loaded*/) { events_->read(index, record_.products, cluster); });
  verify(cluster, index);
  return cluster;
}

// ROOT checks the pages that it wrote itself, but uproot gives them no checksums.
void Reader::verify(const Cluster& cluster, std::size_t index) const {
  const auto require = [&](bool isIntact, std::string_view part) {
    if (!isIntact) fail(fmt::format("it is damaged in {}, in cluster {}; copy or make it again", part, index));
  };
  const ClusterRecord& listed = record_.clusters[index];
  ClusterRecord found = ClusterRecord::of(cluster);
  require(found.idDigests == listed.idDigests, "the events' numbers");
  for (std::size_t product = 0; product < found.lists.size(); ++product) {
    ClusterRecord::List& list = found.lists[product];
    if (list.columnDigests.empty()) list.columnDigests = listed.lists[product].columnDigests;
    require(list == listed.lists[product] && std::ranges::is_sorted(cluster.lists[product].offsets),
            record_.products[product].name);
  }
}

void Reader::requireProductsOf(const Reader& first) const {
  const std::string own = describeProducts(record_.products);
  const std::string wanted = describeProducts(first.record_.products);
  if (own == wanted) return;
  fail(fmt::format("its products are not those of the first file:{}Give only the files of one kind of job",
                   firstDifferentLine(wanted, first.file_.path().string(), own, file_.path().string())));
}

void Reader::fail(const std::string& cause) const { throw Error(cannotRead(file_.path(), cause)); }

}  // namespace penstock::root
