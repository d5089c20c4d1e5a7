#include <algorithm>
#include <random>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Field/Element.h"
#include "Plugins/Poseidon/Sector/ProofFile.h"
#include "test/Plugins/Poseidon/TestSector.h"
#include "test/Plugins/Poseidon/Vectors.h"

namespace penstock::poseidon::test {
namespace {

constexpr Shape withAllLevels{2, 64, 8, 2};

// The same element, but not canonical.
Node plusModulus(Node node) {
  std::uint64_t carry = 0;
  for (std::size_t word = 0; word < node.size(); ++word) node[word] = multiplyAdd(node[word], 1, modulus[word], carry);
  return node;
}

// Every proof that one change makes of a true one.
std::vector<SectorProof> tamperedVersions(SectorProof proof) {
  std::vector<SectorProof> versions;
  const auto with = [&](auto& part, auto changed) {
    std::swap(part, changed);
    versions.push_back(proof);
    std::swap(part, changed);
  };
  const auto changeNode = [&](Node& node) {
    with(node, addModulo(node, {1}));
    with(node, plusModulus(node));
  };
  const auto changeLength = [&](auto& list) {
    for (const std::size_t length : {list.size() - 1, list.size() + 1}) {
      auto changed = list;
      changed.resize(length, list.back());
      with(list, changed);
    }
  };
  with(proof.index, proof.index ^ 1);
  changeNode(proof.commitments.commC);
  changeNode(proof.commitments.commRLast);
  std::ranges::for_each(proof.column, changeNode);
  changeLength(proof.column);
  with(proof.treeC, proof.treeRLast);
  for (TreeProof* tree : {&proof.treeC, &proof.treeRLast}) {
    changeNode(tree->leaf);
    changeLength(tree->steps);
    for (ProofStep& step : tree->steps) {
      with(step.position, step.position ^ 1);
      with(step.position, step.position + step.siblings.size() + 1);
      std::ranges::for_each(step.siblings, changeNode);
      changeLength(step.siblings);
    }
  }
  return versions;
}

TEST(PoseidonProofs, EveryTamperedProofIsRejected) {
  const TestSector sector(withAllLevels);
  ASSERT_THAT(sector.seal(), Succeeds());
  const Node commR = readCommitments(sector.paths).commR();
  for (const std::uint64_t index : {0, 677, 1023}) {
    SectorProof proof = prove({sector.paths}, index, Scope::Whole);
    verifyProof(proof, withAllLevels, index, commR, Scope::Whole);
    for (const SectorProof& tampered : tamperedVersions(proof)) {
      EXPECT_THROW(verifyProof(tampered, withAllLevels, index, commR, Scope::Whole), Error) << proofToJson(tampered);
    }
    // An index beyond the sector has the same digits as one within it.
    for (const std::uint64_t other : {index ^ 1, index ^ 512, index + 1024}) {
      proof.index = other;
      EXPECT_THROW(verifyProof(proof, withAllLevels, other, commR, Scope::Whole), Error) << other;
    }
  }
}

TEST(PoseidonProofs, ThoseOfARealSectorAreAccepted) {
  SKIP_WITHOUT_SHARED("poseidon");
  const Json& real = vectorAt("/upstream/sector_32GiB_proofs");
  for (const Json& one : casesAt("/upstream/sector_32GiB_proofs/proofs")) {
    const SectorProof proof{
        countIn(one, "index"), {nodeIn(real, "comm_c"), nodeIn(real, "comm_r_last")}, treeProofIn(one), {}, {}};
    const TempDirectory folder;
    const Words verify{"poseidon",
                       "verify",
                       folder.write("proof.json", proofToJson(proof)),
                       "--sector-size",
                       "32GiB",
                       "--comm-r",
                       textIn(real, "comm_r"),
                       "--index",
                       std::to_string(proof.index)};
    EXPECT_THAT(runPenstock(verify + Words{"--replica-only"}), Succeeds());
    EXPECT_THAT(runPenstock(verify), FailsWith(1, "it has no column"));
  }
}

TEST(PoseidonProofs, ADamagedFileIsRejectedOrMeansTheSame) {
  const TestSector sector(withAllLevels);
  ASSERT_THAT(sector.seal(), Succeeds());
  const Node commR = readCommitments(sector.paths).commR();
  const std::string text = sector.run({"poseidon", "prove", "--index", "77"}).out;
  const auto verify = [&](const std::string& content, const Node& trusted) {
    return runPenstock(Words{"poseidon", "verify", sector.folder.write("proof.json", content), "--index", "77",
                             "--comm-r", toText(trusted)} +
                       sector.shapeFlags());
  };
  EXPECT_THAT(verify(text, commR), Succeeds());
  EXPECT_THAT(verify(text, {1}), FailsWith(1, "do not hash to comm_r"));
  EXPECT_THAT(verify(R"({"format": 2})", commR), FailsWith(1, "it has format 2"));
  EXPECT_THAT(verify(text.substr(0, 500), commR), FailsWith(1, "it is not JSON"));

  std::mt19937 random(3);
  const std::string_view characters = R"(019afx-.e"[]{},:)";
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = text;
    const std::size_t place = random() % text.size();
    damaged[place] = characters[random() % characters.size()];
    try {
      const SectorProof proof = readProofFile(sector.folder.write("proof.json", damaged));
      verifyProof(proof, withAllLevels, 77, commR, Scope::Whole);
      EXPECT_EQ(proofToJson(proof), text);
    } catch (const Error&) {
      EXPECT_NE(damaged, text);
    }
  }
}

TEST(PoseidonCheck, FindsOneWrongNodeInAnyFile) {
  const TestSector sector(shapeOfSector(16 << 10, 0));
  const SectorPaths& paths = sector.paths;
  const Words check = Words{"poseidon", "check"} + sector.dataFlags();
  EXPECT_THAT(sector.run(check), FailsWith(1, "p_aux"));
  ASSERT_THAT(sector.seal(), Succeeds());
  EXPECT_THAT(sector.run(check).out, testing::EndsWith(commitmentLines(readCommitments(paths))));

  struct Damage {
    std::filesystem::path file;
    std::uint64_t index;
    std::string message;
  };
  const auto inPlace = [](const std::filesystem::path& file, std::uint64_t index) {
    return Damage{file, index, "node " + std::to_string(index) + " of '" + file.string()};
  };
  for (const Damage& damage : {inPlace(paths.treeFile(Tree::C, 3), 5), inPlace(paths.treeFile(Tree::C, 7), 70),
                               inPlace(paths.treeFile(Tree::C, 0), 72), inPlace(paths.treeFile(Tree::RLast, 6), 0),
                               inPlace(paths.replica, 300), inPlace(paths.pAux(), 0), inPlace(paths.pAux(), 1),
                               Damage{paths.layer(1), 65, "its column of the layers"},
                               Damage{paths.data, 511, "the data and the last layer"}}) {
    const Node good = replaceNode(damage.file, damage.index, {7});
    EXPECT_THAT(sector.run(check), FailsWith(1, damage.message));
    replaceNode(damage.file, damage.index, modulus);
    EXPECT_THAT(sector.run(check), FailsWith(1, inPlace(damage.file, damage.index).message + "' is not canonical"));
    replaceNode(damage.file, damage.index, good);
  }
}

TEST(PoseidonCheck, TheReplicaAloneCanBeCheckedAndProved) {
  const TestSector sector(withAllLevels);
  ASSERT_THAT(sector.seal(), Succeeds());
  std::filesystem::remove(sector.paths.layer(1));
  std::filesystem::remove(sector.paths.treeFile(Tree::C, 0));
  const Words commands[] = {{"check"}, {"check", "--samples", "3"}, {"prove", "--index", "1023"}};
  for (const Words& command : commands) {
    EXPECT_THAT(sector.run(Words{"poseidon"} + command), FailsWith(1, "cannot open"));
    EXPECT_THAT(sector.run(Words{"poseidon"} + command + Words{"--replica-only"}), Succeeds());
  }
  replaceNode(sector.paths.replica, 1000, {7});
  for (const Words& command : commands) {
    EXPECT_THAT(sector.run(Words{"poseidon"} + command + Words{"--replica-only"}), FailsWith(1, "node"));
  }
}

}  // namespace
}  // namespace penstock::poseidon::test
