#include <random>

#include "Framework/Error.h"
#include "test/Plugins/Linalg/Files.h"

namespace penstock::linalg {
namespace {

std::string refusalOf(const std::string& content) {
  try {
    NpyFile(NpyFolder().write("a.npy", content)).array();
    return "(read)";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("a.npy"));
    return error.what();
  }
}

// The headers' lengths leave the numbers aligned in some of these files, and not in others.
TEST(Npy, ReadsEitherOrderByteOrderAndPrecision) {
  const NpyFolder folder;
  for (int variant = 0; variant < 64; ++variant) {
    const bool isFortran = (variant & 1) != 0;
    const bool isBigEndian = (variant & 2) != 0;
    const Precision precision = (variant & 4) != 0 ? Precision::Float32 : Precision::Float64;
    const Array array = makeArray(5, 3, isFortran ? Order::ByColumn : Order::ByRow, precision, randomEntries(variant));
    std::string numbers = bytesOf(array);
    for (auto word = numbers.begin(); isBigEndian && word != numbers.end(); word += wordBytes(precision)) {
      std::reverse(word, word + wordBytes(precision));
    }
    const std::string type = (isBigEndian ? ">" : "<") + std::string(npyTypeOf(precision));
    folder.write("a.npy", npyBytes(npyHeader(type, "(5, 3)", isFortran) + std::string(variant / 8, ' '), numbers));
    folder.save("b.npy", folder.load("a.npy"));
    const Array again = folder.load("b.npy");
    EXPECT_EQ(again.shape(), "(5, 3)");
    EXPECT_EQ(again.view.order, array.view.order);
    EXPECT_EQ(bytesOf(again), bytesOf(array)) << variant;
  }
}

TEST(Npy, SaysWhatIsWrongWithAFile) {
  const std::string zeros(64, '\0');
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"PK an archive", "is not a .npy file"},
      {"\x93NUMPY\x04....", "version 4"},
      {npyBytes(npyHeader("<f8", "(2, 2)"), "").substr(0, 30), "ends inside its header"},
      {npyBytes(npyHeader("<f8", "(3, 3)"), zeros), "needs 72 bytes after the header, and it has 64"},
      {npyBytes(npyHeader("<i8", "(2, 2)"), zeros), "must hold float32 or float64"},
      {npyBytes(npyHeader("<f2", "(2, 2)"), zeros), "the type <f2"},
      {npyBytes(npyHeader("<f8", "(2, 2, 2)"), zeros), "must hold a matrix or a vector"},
      {npyBytes(npyHeader("<f8", "()"), zeros), "has the shape ()"},
      {npyBytes(npyHeader("<f8", "(4294967296, 4294967296)"), zeros), "fewer than 2^63 bytes"},
      {npyBytes(npyHeader("<f8", "(-2, 2)"), zeros), "damaged header"},
      {npyBytes("{'descr': [('x', '<f8')], 'fortran_order': False, 'shape': (2,)}", zeros), "holds records"},
      {npyBytes("{'descr': '<f8', 'shape': (2, 2)}", zeros), "damaged header"},
      {npyBytes("{\"shape\":(2L,2L),\"fortran_order\":True,\"descr\":\"<f8\"}", zeros), "(read)"}};
  for (const auto& [content, message] : cases) EXPECT_THAT(refusalOf(content), testing::HasSubstr(message));
}

TEST(Npy, DamagedFilesAreReadOrRefused) {
  const std::string good = npyBytes(npyHeader("<f4", "(4, 4)"), std::string(64, 'x'));
  std::mt19937 random(1);
  for (std::size_t length = 0; length < good.size(); ++length) {
    EXPECT_NE(refusalOf(good.substr(0, length)), "(read)") << length;
    std::string damaged = good;
    damaged[random() % 72] = static_cast<char>(random());
    refusalOf(damaged);
  }
}

}  // namespace
}  // namespace penstock::linalg
