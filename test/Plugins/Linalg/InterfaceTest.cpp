// What only C can ask of the C interface: copies, and wrong arguments. test/Python/test_linalg.py has the rest.

#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "Plugins/Linalg/Interface/penstock_linalg.h"

namespace {

using testing::ElementsAre;

class CInterface : public testing::Test {
 protected:
  static constexpr int byRow = PENSTOCK_LINALG_ROW_MAJOR;

  void SetUp() override { ASSERT_EQ(penstock_linalg_create(&context_, nullptr, 0, 0), 0); }
  void TearDown() override { penstock_linalg_destroy(context_); }

  struct Columns {
    const double* band;
    const double* b;
    double* x;
    penstock_linalg_strides strides{1, 4, 0};
    std::int32_t* status = nullptr;
    std::int64_t levels = 4;
    int bandCount = 3;
    int variant = PENSTOCK_LINALG_THOMAS;
  };

  // Of four columns.
  std::int64_t solve(const Columns& with) {
    const std::vector<const double*> bands(with.bandCount, with.band);
    return penstock_linalg_dcolumns(context_, 4, with.levels, 0, with.bandCount, bands.data(), &with.strides, with.b,
                                    with.x, &with.strides, nullptr, with.status, with.variant, 0, nullptr);
  }

  penstock_linalg_context* context_ = nullptr;
};

TEST_F(CInterface, ACopyLeavesTheInputAndGetsOnlyItsResult) {
  std::array<double, 4> a{4, -7, 2, 10};
  std::array<double, 6> factor{9, 9, 9, 9, 9, 9};
  ASSERT_EQ(penstock_linalg_dpotrf(context_, byRow, 'L', 2, a.data(), 2, factor.data(), 3, 0, nullptr), 0);
  EXPECT_THAT(a, ElementsAre(4, -7, 2, 10));
  EXPECT_THAT(factor, ElementsAre(2, 9, 9, 1, 3, 9));

  ASSERT_EQ(penstock_linalg_dlauum(context_, byRow, 'L', 2, factor.data(), 3, a.data(), 2, 1, nullptr), 0);
  EXPECT_THAT(a, ElementsAre(5, 3, 2, 9));

  const std::array<double, 2> b{2, 7};
  std::array<double, 2> x{};
  ASSERT_EQ(penstock_linalg_dtrsm(context_, byRow, 'L', 'N', 2, 1, 2, factor.data(), 3, PENSTOCK_LINALG_COLUMN_MAJOR,
                                  b.data(), 2, x.data(), 2, nullptr),
            0);
  EXPECT_THAT(x, ElementsAre(2, testing::DoubleEq(4)));
}

TEST_F(CInterface, RefusesAResultThatSharesAnEntryWithAnInput) {
  std::array<double, 64> whole{};
  const auto at = [&](int row, int column) { return &whole.at(8 * row + column); };
  for (int row = 0; row < 8; ++row) *at(row, row) = 1;
  const std::array before = whole;
  std::array<double, 64> other{};
  const auto trsm = [&](const double* b, double* x) {
    return penstock_linalg_dtrsm(context_, byRow, 'L', 'N', 4, 2, 1, at(0, 0), 8, byRow, b, 8, x, 8, nullptr);
  };
  EXPECT_EQ(penstock_linalg_dpotrf(context_, byRow, 'L', 4, at(0, 0), 8, at(3, 3), 8, 0, nullptr), -7);
  EXPECT_EQ(penstock_linalg_dlauum(context_, byRow, 'L', 4, at(0, 0), 8, at(0, 0), 4, 0, nullptr), -7);
  EXPECT_EQ(trsm(at(4, 0), at(4, 1)), -13);
  EXPECT_EQ(trsm(other.data(), at(3, 0)), -13);
  EXPECT_EQ(solve({other.data(), at(0, 0), at(0, 4)}), -9);
  EXPECT_EQ(solve({at(0, 0), at(3, 3), at(3, 3), {1, 8, 0}}), -9);
  EXPECT_EQ(solve({at(0, 0), other.data(), other.data(), {1, 8, 0}, reinterpret_cast<std::int32_t*>(at(3, 0))}), -12);
  EXPECT_EQ(whole, before);

  EXPECT_EQ(penstock_linalg_dpotrf(context_, byRow, 'L', 4, at(0, 0), 8, at(0, 4), 8, 0, nullptr), 0);
  EXPECT_EQ(*at(3, 7), 1);
}

TEST_F(CInterface, NamesTheWrongArgument) {
  std::array<double, 16> band{};
  std::array<double, 16> x{};
  EXPECT_EQ(penstock_linalg_dpotrf(context_, byRow, 'L', 3, x.data(), 1, x.data(), 1, 0, nullptr), -6);
  EXPECT_THAT(penstock_linalg_last_error(), testing::StartsWith("argument 6 is wrong: a leading dimension"));
  const Columns right{band.data(), x.data(), x.data()};
  const auto with = [&](auto member, auto value) {
    Columns changed = right;
    changed.*member = value;
    return solve(changed);
  };
  EXPECT_EQ(with(&Columns::levels, 1025), -3);
  EXPECT_EQ(with(&Columns::bandCount, 4), -5);
  EXPECT_EQ(with(&Columns::strides, penstock_linalg_strides{1, 1, 0}), -10);
  EXPECT_EQ(with(&Columns::strides, penstock_linalg_strides{0, 4, 0}), -10);
  EXPECT_EQ(with(&Columns::variant, 2), -13);
  EXPECT_EQ(solve(right), 0);
}

}  // namespace
