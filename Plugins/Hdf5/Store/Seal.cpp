#include "Plugins/Hdf5/Store/Seal.h"

#include <array>

#include "Plugins/Hdf5/File/Attributes.h"
#include "Plugins/Hdf5/File/Overlay.h"

namespace penstock::hdf5 {
namespace {

Handle withParentGroups() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(links, 1));
  checked(H5Pset_char_encoding(links, H5T_CSET_UTF8));
  return links;
}

Handle addGroup(hid_t file, const std::string& path) {
  return Handle(H5Gcreate2(file, path.c_str(), withParentGroups(), H5P_DEFAULT, H5P_DEFAULT));
}

void addDescription(hid_t file, const Description& description, const Layout& layout) {
  const Totals& totals = description.totals;
  writeAttribute(file, "format", formatName);
  writeAttribute(file, "format_version", formatVersion);
  writeAttribute(file, "penstock_version", description.version);
  writeAttribute(file, "job", description.job);
  writeAttribute(file, "identity", description.provenance.identity);
  writeAttribute(file, "hardware", std::vector(totals.hardware.begin(), totals.hardware.end()));
  writeAttribute(file, "shard", description.provenance.shard);
  writeAttribute(file, "shards", description.provenance.shards);
  writeAttribute(file, "compression", description.compression);
  writeAttribute(file, "text_digest", description.textDigest(layout));
  const Handle rejected = addGroup(file, "rejected");
  for (const auto& [filter, events] : totals.rejected) writeAttribute(rejected, filter, events);
  for (std::size_t link = 0; link < layout.links.size(); ++link) {
    if (totals.links[link] == Indices::Unknown) continue;
    const Handle column(
        H5Dopen2(file, layout.datasets[layout.datasetOf(layout.links[link])].path.c_str(), H5P_DEFAULT));
    writeAttribute(column, "in_range", totals.links[link] == Indices::InRange ? 1U : 0U);
  }
}

void addContexts(hid_t file, const Layout& layout) {
  for (const Layout::List& list : layout.kept.lists) {
    const auto& [shortName, targets, inputs] = list.product.context;
    if (shortName.empty()) continue;  // in a merge of files of 0.1.0
    const Handle group(H5Gopen2(file, list.group.c_str(), H5P_DEFAULT));
    writeAttribute(group, "short_name", shortName);
    writeAttribute(group, "inputs", inputs);
    for (const auto& [column, target] : targets) {
      writeAttribute(Handle(H5Dopen2(group, column.c_str(), H5P_DEFAULT)), "target_product", target);
    }
  }
}

void addProductGroups(hid_t file, const Layout& layout) {
  std::vector<std::string> products;
  addGroup(file, "products");
  for (const Layout::List& list : layout.kept.lists) {
    products.push_back(list.product.name);
    std::vector<std::string> columns;
    for (const Column& column : list.product.schema->columns) columns.emplace_back(column.name);
    const Handle group = addGroup(file, list.group);
    writeAttribute(group, "collection", list.product.schema->name);
    writeAttribute(group, "columns", columns);
  }
  writeAttribute(file, "products", products);
}

Handle addDataset(hid_t file, const Layout::Dataset& described, const ChunkStore::Finished& made, unsigned level) {
  const Column& column = described.column;
  const int rank = column.numbersPerRow > 1 ? 2 : 1;
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (made.rows > 0) {
    const std::array<hsize_t, 2> chunk{made.chunkRows, column.numbersPerRow};
    checked(H5Pset_chunk(creation, rank, chunk.data()));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (level > 0) {
      checked(H5Pset_shuffle(creation));
      checked(H5Pset_deflate(creation, level));
    }
    checked(H5Pset_fletcher32(creation));
  }
  const std::array<hsize_t, 2> shape{made.rows, column.numbersPerRow};
  const Handle space(H5Screate_simple(rank, shape.data(), nullptr));
  Handle dataset(
      H5Dcreate2(file, described.path.c_str(), nativeType(column), space, withParentGroups(), creation, H5P_DEFAULT));
  writeAttribute(dataset, "unit", column.unit);
  writeAttribute(dataset, "zero_chunks", made.stored.zeroChunks);
  if (!column.target.empty()) writeAttribute(dataset, "target", column.target);
  return dataset;
}

void describeIn(Overlay& overlay, const ChunkStore& store, const std::vector<ChunkStore::Finished>& datasets,
                const Description& description) {
  const auto lock = lockLibrary();
  const Handle access = overlay.accessList();
  // The oldest format that has checksums on its indexes.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  // A long attribute has a checksum only if it stays in its object's header.
  constexpr unsigned mostInHeader = 64;
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  checked(H5Pset_attr_phase_change(creation, mostInHeader, 0));
  const Handle file(H5Fcreate(store.file().path().c_str(), H5F_ACC_TRUNC, creation, access));
  addProductGroups(file, store.layout());
  for (std::size_t index = 0; index < datasets.size(); ++index) {
    const ChunkStore::Finished& made = datasets[index];
    const Handle dataset = addDataset(file, store.layout().datasets[index], made, description.compression);
    for (std::size_t chunk = 0; const auto [address, bytes] : made.stored.chunks) {
      overlay.adoptChunk(dataset, chunk++ * made.chunkRows, address, bytes);
    }
  }
  addContexts(file, store.layout());
  addDescription(file, description, store.layout());
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
}

}  // namespace

void seal(ChunkStore& store, const Description& description) {
  const std::vector<ChunkStore::Finished> datasets = store.finish();
  const File& file = store.file();
  Overlay overlay{ChunkStore::firstAddress, file.size()};
  describeIn(overlay, store, datasets, description);
  file.writeAt(overlay.chunksEnd, overlay.back);
  file.writeAt(0, overlay.front);
  file.sync();
}

}  // namespace penstock::hdf5
