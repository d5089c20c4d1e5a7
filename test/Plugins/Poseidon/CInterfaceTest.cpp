#include "Plugins/Poseidon/Hash/Arity.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/Generator.h"
#include "Plugins/Poseidon/penstock_poseidon.h"
#include "test/Plugins/Poseidon/TestSector.h"

namespace penstock::poseidon::test {
namespace {

penstock_poseidon_node* forC(std::vector<Node>& nodes) {
  return reinterpret_cast<penstock_poseidon_node*>(nodes.data());
}

class PoseidonInC : public OnEachBackend {
 protected:
  static int backend() { return GetParam() == "cpu" ? PENSTOCK_POSEIDON_CPU : PENSTOCK_POSEIDON_CUDA; }
};
INSTANTIATE_FOR_EACH_BACKEND(PoseidonInC);

TEST_P(PoseidonInC, HashesABatchOfEachArity) {
  for (const unsigned arity : arities) {
    // On the GPU, more than it takes at once.
    const std::size_t count = GetParam() == "cpu" ? 5 : 300001;
    std::vector<Node> inputs(arity * count);
    Generator{arity}.fill(1, 0, inputs);
    std::vector<Node> digests(count);
    ASSERT_EQ(penstock_poseidon_hash(backend(), arity, forC(inputs), count, forC(digests)), PENSTOCK_POSEIDON_OK);
    for (std::size_t group = 0; group < count; group += count / 100 + (count < 100 ? 1 : 0)) {
      ASSERT_EQ(digests[group], hash(std::span(inputs).subspan(group * arity, arity))) << arity << ", " << group;
    }
  }
  EXPECT_EQ(runPenstock(Words{"poseidon", "hash", "10", "0x10"} + backendFlags()).out,
            toText(hash(std::vector<Node>{{10}, {16}})) + "\n");
}

TEST_P(PoseidonInC, BuildsTheTreesThatSealingWrites) {
  const TestSector sector(shapeOfSector(2048, 11));
  const SectorPaths& paths = sector.paths;
  std::vector<Node> commitments(3);
  const auto seal = [&](unsigned flags) {
    return penstock_poseidon_precommit2(backend(), paths.cache.c_str(), paths.data.c_str(), paths.replica.c_str(), 2048,
                                        11, flags, forC(commitments));
  };
  std::filesystem::copy(paths.data, paths.replica);
  EXPECT_EQ(seal(PENSTOCK_POSEIDON_DIRECT_IO), PENSTOCK_POSEIDON_FAILED);
  EXPECT_EQ(seal(PENSTOCK_POSEIDON_OVERWRITE | 8), PENSTOCK_POSEIDON_FAILED);
  EXPECT_EQ(seal(PENSTOCK_POSEIDON_IN_PLACE), PENSTOCK_POSEIDON_FAILED);
  EXPECT_EQ(readNodes(paths.replica), readNodes(paths.data));
  ASSERT_EQ(seal(PENSTOCK_POSEIDON_OVERWRITE), PENSTOCK_POSEIDON_OK) << penstock_poseidon_last_error();
  EXPECT_THAT(sector.run(Words{"poseidon", "check", "--backend", "cpu"} + sector.dataFlags()).out,
              testing::EndsWith(commitmentLines({commitments[0], commitments[1]})));
  EXPECT_EQ(commitments[2], hash(std::span(commitments).first(2)));
  ASSERT_EQ(penstock_poseidon_precommit2(backend(), paths.cache.c_str(), nullptr, paths.data.c_str(), 2048, 11,
                                         PENSTOCK_POSEIDON_IN_PLACE, forC(commitments)),
            PENSTOCK_POSEIDON_OK);
  EXPECT_EQ(readNodes(paths.data), readNodes(paths.replica));

  std::vector<std::vector<Node>> layers;
  std::vector<const penstock_poseidon_node*> starts;
  for (unsigned layer = 1; layer <= 11; ++layer)
    starts.push_back(forC(layers.emplace_back(readNodes(paths.layer(layer)))));
  std::vector<Node> tree(64 + penstock_poseidon_nodes_above(64));
  ASSERT_EQ(penstock_poseidon_build_column_tree(backend(), starts.data(), 11, 64, forC(tree)), PENSTOCK_POSEIDON_OK);
  EXPECT_EQ(tree, readNodes(paths.treeFile(Tree::C, 0)));

  std::vector<Node> replica = readNodes(paths.replica);
  std::vector<Node> rows(penstock_poseidon_nodes_above(64));
  ASSERT_EQ(penstock_poseidon_build_tree(backend(), forC(replica), 64, forC(rows)), PENSTOCK_POSEIDON_OK);
  EXPECT_EQ(rows.back(), commitments[1]);
}

TEST(PoseidonInCFaults, AreReturnedWithTheirCause) {
  std::vector<Node> nodes(64);
  std::vector<Node> out(80);
  const auto expectFault = [](int status, const char* cause) {
    EXPECT_EQ(status, PENSTOCK_POSEIDON_FAILED);
    EXPECT_THAT(penstock_poseidon_last_error(), testing::HasSubstr(cause));
  };
  const int cpu = PENSTOCK_POSEIDON_CPU;
  expectFault(penstock_poseidon_hash(7, 2, forC(nodes), 1, forC(out)), "no back end 7");
  expectFault(penstock_poseidon_hash(cpu, 0, forC(nodes), 1, forC(out)), "no arity 0");
  expectFault(penstock_poseidon_hash(cpu, 2, forC(nodes), 1, nullptr), "digests is NULL");
  expectFault(penstock_poseidon_build_tree(cpu, forC(nodes), 32, forC(out)), "not 32");
  expectFault(penstock_poseidon_build_tree(cpu, forC(nodes), 0, forC(out)), "not 0");
  const TempDirectory empty;
  expectFault(penstock_poseidon_precommit2(cpu, empty.path().c_str(), nullptr, (empty.path() / "replica").c_str(), 2048,
                                           0, 0, forC(out)),
              "sc-02-data-layer-1.dat");
  nodes[9] = modulus;
  const penstock_poseidon_node* const layers[] = {forC(out), forC(nodes)};
  expectFault(penstock_poseidon_build_column_tree(cpu, layers, 2, 64, forC(out)), "layers[1][9] is not canonical");
  EXPECT_EQ(penstock_poseidon_hash(cpu, 2, nullptr, 0, nullptr), PENSTOCK_POSEIDON_OK);
  EXPECT_STREQ(penstock_poseidon_last_error(), "");
}

}  // namespace
}  // namespace penstock::poseidon::test
