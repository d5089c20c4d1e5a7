#include <bit>

#include "Plugins/Poseidon/Batch/GpuBatch.h"
#include "Plugins/Poseidon/Cuda/Permutation.h"
#include "Plugins/Poseidon/Hash/Constants.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "test/Plugins/Poseidon/Vectors.h"

namespace penstock::poseidon::test {
namespace {

// The state after each round of the hash as it is defined, with no sparse form.
Matrix statesByDefinition(std::span<const Node> inputs) {
  const Constants& constants = constantsFor(inputs.size());
  Vector state{constants.domainTag};
  for (const Node& input : inputs) state.emplace_back(input);
  Matrix states;
  for (const Vector& added : constants.roundConstants) {
    const std::size_t roundsLeft = constants.roundConstants.size() - states.size();
    const bool isFull = states.size() < fullRounds / 2 || roundsLeft <= fullRounds / 2;
    for (std::size_t entry = 0; entry < state.size(); ++entry) {
      const Element sum = state[entry] + added[entry];
      state[entry] = isFull || entry == 0 ? sum * sum * sum * sum * sum : sum;
    }
    states.push_back(state = constants.mds * state);
  }
  return states;
}

std::vector<kernel::Number> asNumbers(std::span<const Node> nodes) {
  std::vector<kernel::Number> numbers;
  for (const Node& node : nodes) numbers.push_back(std::bit_cast<kernel::Number>(node));
  return numbers;
}

template <Variant variant>
Node kernelHashOnHost(std::span<const Node> inputs) {
  const KernelTable& table = kernelTableFor(inputs.size(), variant);
  const std::vector<kernel::Number> constants = asNumbers(table.nodes);
  std::vector<kernel::HalfNumber> state(2 * (inputs.size() + 1));
  std::vector<kernel::Number> mixed(inputs.size() + 1);
  kernel::Permutation<variant> permutation(table.layout, constants.data(), {state.data(), 1}, mixed.data());
  return std::bit_cast<Node>(permutation.hash(asNumbers(inputs).data(), 1));
}

#if PENSTOCK_WITH_CUDA
template <Variant variant>
Node kernelHashOnGpu(std::span<const Node> inputs) {
  Node digest{};
  hashOnGpu(std::array{inputs.data()}, inputs.size(), {&digest, 1}, variant);
  return digest;
}
#endif

struct Implementation {
  std::string name;
  Node (*hash)(std::span<const Node>);
};

const Implementation implementations[] = {
    {"reference", hash},
    {"recurrenceOnHost", kernelHashOnHost<Variant::Recurrence>},
    {"sparseOnHost", kernelHashOnHost<Variant::Sparse>},
#if PENSTOCK_WITH_CUDA
    {"recurrenceOnGpu", kernelHashOnGpu<Variant::Recurrence>},
    {"sparseOnGpu", kernelHashOnGpu<Variant::Sparse>},
#endif
};

class PoseidonHash : public testing::TestWithParam<Implementation> {
 protected:
  void SetUp() override {
    if (GetParam().name.ends_with("Gpu")) {
      SKIP_WITHOUT_GPU();
    }
  }
  static Node digestOf(const std::vector<Node>& inputs) { return GetParam().hash(inputs); }
};
INSTANTIATE_TEST_SUITE_P(Each, PoseidonHash, testing::ValuesIn(implementations),
                         [](const auto& instance) { return instance.param.name; });

std::vector<Node> generatedNodes(const Generator& generator, unsigned stream, std::size_t count) {
  std::vector<Node> nodes(count);
  generator.fill(stream, 0, nodes);
  return nodes;
}

TEST_P(PoseidonHash, EqualsTheDefinition) {
  for (const unsigned arity : arities) {
    for (const bool nearModulus : {false, true}) {
      const std::vector<Node> inputs = generatedNodes({arity, 0, nearModulus}, Generator::dataStream, arity);
      EXPECT_EQ(digestOf(inputs), statesByDefinition(inputs).back()[1].node()) << "arity " << arity;
    }
  }
}

TEST_P(PoseidonHash, GivesThePublishedValues) {
  SKIP_WITHOUT_SHARED("poseidon");
  for (const Json& one : casesAt("/upstream/hash_values/cases")) {
    std::vector<Node> inputs;
    while (inputs.size() < countIn(one, "arity")) inputs.push_back({inputs.size()});
    EXPECT_EQ(digestOf(inputs), nodeIn(one, "digest"));
  }
  const Node left = digestOf({{1}, {0}});
  EXPECT_EQ(left, nodeIn(vectorAt("/upstream/binary_tree"), "left"));
  EXPECT_EQ(digestOf({left, digestOf({{0}, {1}})}), nodeIn(vectorAt("/upstream/binary_tree"), "root"));

  std::vector<Node> ones(36, Node{1});
  ones[0] = digestOf(ones);
  EXPECT_EQ(digestOf(ones), nodeIn(vectorAt("/upstream/arity_36_chain"), "digest"));

  const Json& roots = vectorAt("/upstream/base_roots_to_p_aux");
  EXPECT_EQ(digestOf(nodesIn(roots.at("base_roots"))), nodesFromHex(textIn(roots, "p_aux_hex")).at(1));

  const Json& sector = vectorAt("/upstream/sector_32GiB_proofs");
  EXPECT_EQ(digestOf({nodeIn(sector, "comm_c"), nodeIn(sector, "comm_r_last")}), nodeIn(sector, "comm_r"));
  for (const Json& one : casesAt("/upstream/sector_32GiB_proofs/proofs")) {
    TreeProof proof = treeProofIn(one);
    for (auto& [position, group] : proof.steps) {
      group.insert(group.begin() + static_cast<std::ptrdiff_t>(position), proof.leaf);
      proof.leaf = digestOf(group);
    }
    EXPECT_EQ(proof.leaf, nodeIn(sector, "comm_r_last"));
  }
}

TEST_P(PoseidonHash, GivesTheComputedValues) {
  SKIP_WITHOUT_SHARED("poseidon");
  for (const Json& one : casesAt("/computed/hashes/cases")) {
    const auto arity = static_cast<unsigned>(countIn(one, "arity"));
    std::vector<Node> inputs = generatedNodes({countIn(vectorAt("/computed/hashes"), "seed")}, arity, arity);
    if (textIn(one, "input") == "zeros") inputs.assign(arity, Node{});
    if (textIn(one, "input") == "p_minus_1") inputs.assign(arity, subtractModulo({}, {1}));
    EXPECT_EQ(digestOf(inputs), nodeIn(one, "digest")) << one;
  }
  const Generator generator{countIn(vectorAt("/computed/column_hashes"), "seed")};
  for (const Json& one : casesAt("/computed/column_hashes/cases")) {
    std::uint64_t index = 0;
    for (const Node& digest : nodesIn(one.at("digests"))) {
      std::vector<Node> column;
      for (unsigned layer = 1; layer <= countIn(one, "layers"); ++layer) column.push_back(generator.node(layer, index));
      EXPECT_EQ(digestOf(column), digest) << "column " << index;
      ++index;
    }
  }
}

std::vector<Node> flattened(const Matrix& rows, const Element& factor = Element(1)) {
  std::vector<Node> nodes;
  for (const Vector& row : rows) {
    for (const Element& element : row) nodes.push_back((element * factor).node());
  }
  return nodes;
}

void expectRoundConstants(std::size_t arity, const Json& expected) {
  const std::vector<Node> nodes = flattened(constantsFor(arity).roundConstants);
  EXPECT_EQ(nodes.size(), countIn(expected, "count"));
  EXPECT_EQ(nodes.front(), nodeIn(expected, "first"));
  EXPECT_EQ(nodes.back(), nodeIn(expected, "last"));
  EXPECT_EQ(sha256Of(nodes), textIn(expected, "sha256"));
}

TEST(PoseidonConstants, AreThoseOfTheVectors) {
  SKIP_WITHOUT_SHARED("poseidon");
  expectRoundConstants(8, vectorAt("/upstream/round_constants_arity_8"));
  for (const Json& one : casesAt("/computed/constants/cases")) {
    expectRoundConstants(countIn(one, "arity"), one);
    const Constants& constants = constantsFor(countIn(one, "arity"));
    EXPECT_EQ(constants.sparseRounds.size(), countIn(one, "partial_rounds"));
    EXPECT_EQ(constants.mds[0][0].node(), nodeIn(one, "M_0_0"));
    EXPECT_EQ(constants.preSparse[0][1].node(), nodeIn(one, "P_0_1"));
    EXPECT_EQ(constants.sparseRounds[0].key.node(), nodeIn(one, "k_4"));
    EXPECT_EQ(constants.sparseRounds[0].row[1].node(), nodeIn(one, "u_4_first"));
    EXPECT_EQ(constants.sparseRounds[0].column[0].node(), nodeIn(one, "v_4_first"));
  }
  for (const Json& one : casesAt("/upstream/sparse_tables/cases")) {
    const Constants& constants = constantsFor(countIn(one, "arity"));
    Matrix table{constants.roundConstants[0]};
    for (unsigned round = 0; round + 1 < fullRounds; ++round) {
      table.push_back(constants.fullRoundKeys[round]);
      if (round + 1 != roundsBeforePartial) continue;
      for (const SparseRound& sparse : constants.sparseRounds) table.push_back({sparse.key});
    }
    for (const Matrix& dense : {constants.mds, transposed(constants.preSparse)}) {
      table.insert(table.end(), dense.begin(), dense.end());
    }
    for (const SparseRound& sparse : constants.sparseRounds) table.insert(table.end(), {sparse.row, sparse.column});
    const std::vector<Node> nodes = flattened(table, Element(2).power({256}));
    EXPECT_EQ(nodes.size(), countIn(one, "elements"));
    EXPECT_EQ(sha256Of(nodes), textIn(one, "montgomery_sha256"));
  }
}

TEST(PoseidonVectors, TheTraceTheGeneratorAndTheCanonicalCheckAgree) {
  SKIP_WITHOUT_SHARED("poseidon");
  const Matrix states = statesByDefinition(std::vector<Node>{{0}, {1}});
  for (const Json& one : casesAt("/computed/trace/cases")) {
    EXPECT_EQ(flattened({states.at(countIn(one, "round"))}), nodesIn(one.at("state")));
  }
  for (const Json& one : casesAt("/computed/generator")) {
    const auto stream = static_cast<unsigned>(countIn(one, "stream"));
    EXPECT_EQ(Generator{countIn(one, "seed")}.node(stream, countIn(one, "i")), nodeIn(one, "E"));
  }
  for (const Json& one : casesAt("/computed/canonical_check")) {
    EXPECT_EQ(!firstNonCanonical(nodesFromHex(textIn(one, "node_hex"))), one.at("valid").get<bool>()) << one;
  }
}

}  // namespace
}  // namespace penstock::poseidon::test
