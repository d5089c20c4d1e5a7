#pragma once

#include "Plugins/Tracking/Kalman/Helix.h"

namespace penstock::tracking {

// How well a hit fits what the track predicts.
struct Residual {
  float chi2;
  float determinant;  // of the offset's covariance
};

// A Kalman filter. Its errors are those of the offset to the left, phi, q/pT, the offset in z and cot(theta), all in
// the upright plane across the track. That plane moves with the track, so no module's frame is needed.
template <class Real>
class Filter {
 public:
  enum Parameter : std::uint8_t { Left, Phi, QOverPt, Up, CotTheta, Parameters };

  // At a hit, knowing only that hit. The guess is held so loosely that it hardly counts.
  PENSTOCK_HOST_DEVICE Filter(const Helix& guess, const Point& hit, float looseness) : helix(guess) {
    helix.at = hit.at;
    const Offset offset = helix.offsetOf(hit);
    at(Left, Left) = offset.leftLeft;
    at(Left, Up) = offset.leftUp;
    at(Up, Up) = offset.upUp;
    at(Phi, Phi) = squared(looseness);
    at(QOverPt, QOverPt) = squared(looseness) * (25 + 25 * squared(helix.qOverPt));
    at(CotTheta, CotTheta) = squared(looseness) * helix.secantSquared();
  }

  // With no errors at all.
  PENSTOCK_HOST_DEVICE explicit Filter(const Helix& truth) : helix(truth) {}

  PENSTOCK_HOST_DEVICE Real covariance(int row, int column) const { return entries_[indexOf(row, column)]; }

  PENSTOCK_HOST_DEVICE void advance(const FieldMap& field, float step) {
    const Move move = helix.advance(field, step);
    const float curvature = helix.curvature();
    const float turnSquared = squared(curvature * move.arc);
    const float lag =
        curvature * move.arc * squared(move.arc) * (1.F / 6 - turnSquared * (1.F / 120 - turnSquared / 5040));
    // The columns are for Left, Phi and QOverPt. A track that gets ahead is taken back to the plane, which lowers it.
    const Real left[] = {move.cosine, move.forward, helix.bend * move.sagittaPerCurvature};
    const Real phi[] = {-curvature * move.sine, move.cosine, helix.bend * move.forward};
    const Real up[] = {-helix.cotTheta * move.sine, -helix.cotTheta * move.sideways,
                       -helix.cotTheta * helix.bend * lag};
    const auto carry = [&](Real(&error)[Parameters]) {
      const auto times = [&](const Real(&row)[3]) {
        return row[0] * error[Left] + row[1] * error[Phi] + row[2] * error[QOverPt];
      };
      const Real newLeft = times(left);
      const Real newPhi = times(phi);
      error[Up] += times(up) + move.arc * error[CotTheta];
      error[Left] = newLeft;
      error[Phi] = newPhi;
    };
    Real half[Parameters][Parameters];
    forEachParameter([&](int column) {
      forEachParameter([&](int row) { half[column][row] = covariance(row, column); });
      carry(half[column]);
    });
    forEachParameter([&](int row) {
      Real line[Parameters];
      forEachParameter([&](int column) { line[column] = half[column][row]; });
      carry(line);
      forEachParameter([&](int column) {
        if (column >= row) at(row, column) = line[column];
      });
    });
  }

  // From now on, material acts as it would at this momentum. The filter's own wavers over its first few hits.
  PENSTOCK_HOST_DEVICE void holdMomentum() { heldQOverPt_ = helix.qOverPt; }

  // `sense` is 1 along the particle's flight, and -1 against it.
  PENSTOCK_HOST_DEVICE void cross(const Geometry& geometry, std::uint32_t layer, float sense) {
    Helix assumed = helix;
    if (heldQOverPt_ != 0) assumed.qOverPt = heldQOverPt_;
    const Passage passage = Passage::through(geometry.layers[layer], geometry.setting->energyLoss, assumed);
    const float secantSquared = helix.secantSquared();
    const float qPerAngle = helix.qOverPt * helix.cotTheta;
    at(Phi, Phi) += passage.angleVariance * secantSquared;
    at(CotTheta, CotTheta) += passage.angleVariance * secantSquared * secantSquared;
    at(QOverPt, CotTheta) += passage.angleVariance * secantSquared * qPerAngle;
    at(QOverPt, QOverPt) +=
        passage.angleVariance * qPerAngle * qPerAngle + squared(helix.qOverPt * passage.momentumLoss * lossSpread);
    helix.qOverPt += sense * helix.qOverPt * passage.momentumLoss;
  }

  PENSTOCK_HOST_DEVICE Residual compare(const Offset& hit) const {
    const Real leftLeft = covariance(Left, Left) + hit.leftLeft;
    const Real leftUp = covariance(Left, Up) + hit.leftUp;
    const Real upUp = covariance(Up, Up) + hit.upUp;
    const Real determinant = leftLeft * upUp - leftUp * leftUp;
    const Real form = hit.left * (upUp * hit.left - 2 * leftUp * hit.up) + leftLeft * hit.up * hit.up;
    return {static_cast<float>(form / determinant), static_cast<float>(determinant)};
  }

  // The hit should be in the track's plane, or nearly.
  PENSTOCK_HOST_DEVICE void include(const Offset& hit) {
    const Real leftLeft = covariance(Left, Left) + hit.leftLeft;
    const Real leftUp = covariance(Left, Up) + hit.leftUp;
    const Real upUp = covariance(Up, Up) + hit.upUp;
    const Real inverse = 1 / (leftLeft * upUp - leftUp * leftUp);
    Real withLeft[Parameters];
    Real withUp[Parameters];
    float change[Parameters];
    forEachParameter([&](int row) {
      withLeft[row] = covariance(row, Left);
      withUp[row] = covariance(row, Up);
    });
    forEachParameter([&](int row) {
      const Real gainLeft = (withLeft[row] * upUp - withUp[row] * leftUp) * inverse;
      const Real gainUp = (withUp[row] * leftLeft - withLeft[row] * leftUp) * inverse;
      change[row] = static_cast<float>(gainLeft * hit.left + gainUp * hit.up);
      // For the two offsets, subtracting would cancel nearly all digits after a long step.
      forEachParameter([&](int column) {
        if (column == Left && row != Up) at(row, column) = gainLeft * hit.leftLeft + gainUp * hit.leftUp;
        if (column == Up) at(row, column) = gainLeft * hit.leftUp + gainUp * hit.upUp;
        if (column >= row && !isOffset(row) && !isOffset(column)) {
          at(row, column) -= gainLeft * withLeft[column] + gainUp * withUp[column];
        }
      });
    });
    helix.at = helix.at + Vector{-helix.sinPhi * change[Left], helix.cosPhi * change[Left], change[Up]};
    const float sine = change[Phi] / (1 + change[Phi] * change[Phi] / 4);
    helix.turnBy(1 - sine * change[Phi] / 2, sine);
    helix.qOverPt = clamped(helix.qOverPt + change[QOverPt], -1 / leastPt, 1 / leastPt);
    helix.cotTheta += change[CotTheta];
  }

  // The spread of a layer's energy loss, as a share of its mean.
  static constexpr float lossSpread = 0.5F;

  Helix helix;

 private:
  PENSTOCK_HOST_DEVICE static constexpr bool isOffset(int parameter) { return parameter == Left || parameter == Up; }

  PENSTOCK_HOST_DEVICE static constexpr int indexOf(int row, int column) {
    return row <= column ? row * (9 - row) / 2 + column : column * (9 - column) / 2 + row;
  }

  // Written out, so that every index is a constant and the entries stay in registers.
  template <class Visit>
  PENSTOCK_HOST_DEVICE static void forEachParameter(const Visit& visit) {
    visit(Left);
    visit(Phi);
    visit(QOverPt);
    visit(Up);
    visit(CotTheta);
  }

  PENSTOCK_HOST_DEVICE Real& at(int row, int column) { return entries_[indexOf(row, column)]; }

  Real entries_[15] = {};
  float heldQOverPt_ = 0;
};

}  // namespace penstock::tracking
