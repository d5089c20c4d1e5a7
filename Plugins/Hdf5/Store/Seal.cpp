#include "Plugins/Hdf5/Store/Seal.h"

#include <array>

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

void addProvenance(hid_t file, const Provenance& provenance) {
  writeAttribute(file, "format", formatName);
  writeAttribute(file, "format_version", formatVersion);
  writeAttribute(file, "penstock_version", provenance.version);
  writeAttribute(file, "job", provenance.job);
  writeAttribute(file, "identity", provenance.identity);
  writeAttribute(file, "hardware", std::vector(provenance.hardware.begin(), provenance.hardware.end()));
  writeAttribute(file, "shard", provenance.shard);
  writeAttribute(file, "shards", provenance.shards);
  const Handle rejected = addGroup(file, "rejected");
  for (const auto& [filter, events] : provenance.rejected) writeAttribute(rejected, filter, events);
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

Handle addDataset(hid_t file, const Layout::Dataset& described, const ChunkStore::Dataset& stored, unsigned level) {
  const Column& column = described.column;
  const int rank = column.numbersPerRow > 1 ? 2 : 1;
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (stored.rows > 0) {
    const std::array<hsize_t, 2> chunk{stored.chunkRows, column.numbersPerRow};
    checked(H5Pset_chunk(creation, rank, chunk.data()));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (level > 0) {
      checked(H5Pset_shuffle(creation));
      checked(H5Pset_deflate(creation, level));
    }
  }
  const std::array<hsize_t, 2> shape{stored.rows, column.numbersPerRow};
  const Handle space(H5Screate_simple(rank, shape.data(), nullptr));
  Handle dataset(
      H5Dcreate2(file, described.path.c_str(), nativeType(column), space, withParentGroups(), creation, H5P_DEFAULT));
  writeAttribute(dataset, "unit", column.unit);
  if (!column.target.empty()) writeAttribute(dataset, "target", column.target);
  return dataset;
}

void describeIn(Overlay& overlay, const ChunkStore& store, const std::vector<ChunkStore::Dataset>& datasets,
                const Provenance& provenance) {
  const auto lock = lockLibrary();
  const Handle access = overlay.accessList();
  // The oldest format that has checksums on its indexes.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  const Handle file(H5Fcreate(store.file().path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  addProvenance(file, provenance);
  writeAttribute(file, "compression", std::uint64_t{store.compression()});
  addProductGroups(file, store.layout());
  for (std::size_t index = 0; index < datasets.size(); ++index) {
    const ChunkStore::Dataset& stored = datasets[index];
    const Handle dataset = addDataset(file, store.layout().datasets[index], stored, store.compression());
    for (std::size_t chunk = 0; chunk < stored.chunks.size(); ++chunk) {
      overlay.adoptChunk(dataset, chunk * stored.chunkRows, stored.chunks[chunk].address, stored.chunks[chunk].bytes);
    }
  }
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
}

}  // namespace

void seal(ChunkStore& store, const Provenance& provenance) {
  const std::vector<ChunkStore::Dataset> datasets = store.finish();
  const File& file = store.file();
  Overlay overlay{ChunkStore::firstAddress, file.size()};
  describeIn(overlay, store, datasets, provenance);
  file.writeAt(overlay.chunksEnd, overlay.back);
  file.writeAt(0, overlay.front);
  file.sync();
}

}  // namespace penstock::hdf5
