#include <limits>
#include <vector>

#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {
namespace {

// One column's state. Each level waits for the divisions of the one before, so several columns take turns.
template <class Real>
class HostColumn {
 public:
  // `rows` has room for two more than the levels, and starts with two of zeros.
  HostColumn(const BandedSystems<Real>& systems, std::int64_t column, EliminatedRow<Real>* rows)
      : column_(column),
        inBands_(systems.startOf(column, systems.bandStrides)),
        inVectors_(systems.startOf(column, systems.vectorStrides)),
        rows_(rows + 2) {}

  void eliminate(const BandedSystems<Real>& systems, int level) {
    const auto entry = [&](const Real* band, int distance) {
      const bool isInside = level + distance >= 0 && level + distance < systems.levels;
      return isInside ? band[inBands_ + level * systems.bandStrides.level] : Real{0};
    };
    const EliminatedRow<Real> last = rows_[level - 1];
    Real lower = entry(systems.lower, -1);
    Real eliminated = 0;
    Real upper = entry(systems.upper, 1);
    Real value = systems.rightHandSide[inVectors_ + level * systems.vectorStrides.level];
    if (systems.isPentadiagonal()) {
      const Real secondLower = entry(systems.secondLower, -2);
      lower -= secondLower * rows_[level - 2].near;
      eliminated = secondLower * rows_[level - 2].far;
      value -= secondLower * rows_[level - 2].value;
      upper -= lower * last.far;
    }
    const Pivot<Real> pivot(entry(systems.diagonal, 0), eliminated + lower * last.near);
    if (status_ == 0 && !isUsablePivot(pivot.rounded)) status_ = level + 1;
    const Real lostShare = pivot.lost / pivot.rounded;
    rows_[level] = {(upper - lostShare * upper) / pivot.rounded,
                    systems.isPentadiagonal() ? entry(systems.secondUpper, 2) / pivot.rounded : 0,
                    (value - (lower * last.value + lostShare * (value - lower * last.value))) / pivot.rounded};
  }

  void substitute(const BandedSystems<Real>& systems) const {
    if (systems.status != nullptr) systems.status[column_] = status_;
    Real next = status_ == 0 ? 0 : std::numeric_limits<Real>::quiet_NaN();
    Real afterNext = 0;
    for (int level = systems.levels - 1; level >= 0; --level) {
      const Real x = rows_[level].value - rows_[level].far * afterNext - rows_[level].near * next;
      systems.solution[inVectors_ + level * systems.vectorStrides.level] = x;
      afterNext = next;
      next = x;
    }
  }

 private:
  std::int64_t column_;
  std::int64_t inBands_;
  std::int64_t inVectors_;
  EliminatedRow<Real>* rows_;
  std::int32_t status_ = 0;
};

}  // namespace

template <class Real>
void solveColumnsOnHost(const BandedSystems<Real>& systems, std::int64_t first, std::int64_t end) {
  constexpr std::size_t together = 4;
  std::vector<EliminatedRow<Real>> rows(together * (systems.levels + 2));
  std::vector<HostColumn<Real>> columns;
  for (std::int64_t column = first; column < end; columns.clear()) {
    for (; column < end && columns.size() < together; ++column) {
      if (systems.status != nullptr) systems.status[column] = 0;
      if (systems.isActive(column)) columns.emplace_back(systems, column, &rows[columns.size() * (systems.levels + 2)]);
    }
    for (int level = 0; level < systems.levels; ++level) {
      for (HostColumn<Real>& each : columns) each.eliminate(systems, level);
    }
    for (const HostColumn<Real>& each : columns) each.substitute(systems);
  }
}

template void solveColumnsOnHost(const BandedSystems<float>&, std::int64_t, std::int64_t);
template void solveColumnsOnHost(const BandedSystems<double>&, std::int64_t, std::int64_t);

}  // namespace penstock::linalg
