#pragma once

// A track at one of its points. Lengths along it are those of its shadow on the x-y plane.

#include "Plugins/Tracking/Kalman/Point.h"

namespace penstock::tracking {

inline constexpr float ptPerTeslaCm = 0.00299792458F;
inline constexpr float pionMass = 0.13957F;
inline constexpr float leastPt = 0.02F;

PENSTOCK_HOST_DEVICE inline FieldMap::Value fieldAt(const FieldMap& map, float r, float z) {
  constexpr float middleRow = (FieldMap::pointsInZ - 1) * 0.5F;
  const float x = clamped(r * map.stepsPerR, 0, FieldMap::pointsInR - 1.001F);
  const float y = clamped(z * map.stepsPerZ + middleRow, 0, FieldMap::pointsInZ - 1.001F);
  const auto column = static_cast<std::int32_t>(x);
  const auto row = static_cast<std::int32_t>(y);
  const auto blend = [](FieldMap::Value from, FieldMap::Value to, float share) {
    return FieldMap::Value{from.z + (to.z - from.z) * share, from.rOverR + (to.rOverR - from.rOverR) * share,
                           from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
  };
  const float share = x - static_cast<float>(column);
  return blend(blend(map.values[row][column], map.values[row][column + 1], share),
               blend(map.values[row + 1][column], map.values[row + 1][column + 1], share), y - static_cast<float>(row));
}

// A hit as seen along a track: its offset to the left and in z, with their covariance, and how far ahead it is.
struct Offset {
  float left;
  float up;
  float leftLeft;
  float leftUp;
  float upUp;
  float ahead;
};

// What a step did, for transporting errors.
struct Move {
  float arc;
  float forward;  // the chord, along the first direction and to its left
  float sideways;
  float sagittaPerCurvature;
  float cosine;  // of the turn
  float sine;
};

// A step is measured by its "tangent", 2 tan(turn / 2) / curvature. That is the arc for a small turn, and makes every
// point of the circle a rational function. Negative steps go back.
struct Helix {
  static constexpr float noStep = 1e9F;

  Vector at;
  float cosPhi;
  float sinPhi;
  float cotTheta;
  float qOverPt;
  float bend;  // the curvature, anticlockwise, for each unit of qOverPt

  PENSTOCK_HOST_DEVICE float curvature() const { return bend * qOverPt; }
  PENSTOCK_HOST_DEVICE float forwardPart(Vector vector) const { return vector.x * cosPhi + vector.y * sinPhi; }
  PENSTOCK_HOST_DEVICE float leftPart(Vector vector) const { return vector.y * cosPhi - vector.x * sinPhi; }
  PENSTOCK_HOST_DEVICE float radius() const { return sqrtf(at.x * at.x + at.y * at.y); }
  PENSTOCK_HOST_DEVICE float secantSquared() const { return 1 + cotTheta * cotTheta; }
  PENSTOCK_HOST_DEVICE float arcOf(float step) const { return step * arctangentRatio(squared(curvature() * step / 2)); }

  // To where it passes outwards through this radius.
  PENSTOCK_HOST_DEVICE float stepToRadius(float target) const {
    const float outwards = forwardPart(at);
    const float gain = target * target - (at.x * at.x + at.y * at.y);
    const float root = outwards * outwards + gain * (1 + curvature() * (leftPart(at) - gain * curvature() / 4));
    const float divisor = outwards + sqrtf(larger(root, 0));
    return root > 0 && divisor > 0 ? gain / divisor : noStep;
  }

  PENSTOCK_HOST_DEVICE float stepToZ(float target) const {
    const float arc = (target - at.z) / cotTheta;
    const float halfTurnSquared = squared(curvature() * arc / 2);
    return halfTurnSquared < 1 ? arc * tangentRatio(halfTurnSquared) : noStep;
  }

  // To where it is closest to the point, in x and y.
  PENSTOCK_HOST_DEVICE float stepTowards(Vector point) const {
    const float ahead = forwardPart(point - at);
    const float towardsCentre = 1 - curvature() * leftPart(point - at);
    return 2 * ahead / (towardsCentre + sqrtf(squared(towardsCentre) + squared(curvature() * ahead)));
  }

  // In the field that it last met.
  PENSTOCK_HOST_DEVICE Move glide(float step) {
    const float turn = curvature() * step;
    const float forward = step / (1 + turn * turn / 4);
    const Move move{
        arcOf(step),          forward, forward * turn / 2, forward * step / 2, 1 - forward * turn / 2 * curvature(),
        forward * curvature()};
    at = {at.x + (cosPhi * move.forward - sinPhi * move.sideways),
          at.y + (sinPhi * move.forward + cosPhi * move.sideways), at.z + cotTheta * move.arc};
    turnBy(move.cosine, move.sine);
    return move;
  }

  // In the field at the middle of the step. Its part across the beam also trades pT for pz.
  PENSTOCK_HOST_DEVICE Move advance(const FieldMap& map, float step) {
    const float half = step / 2 / (1 + squared(curvature() * step) / 12);
    const float outwards = forwardPart(at) + half * (1 + curvature() * leftPart(at));
    const float leftwards = leftPart(at) - curvature() * half * (forwardPart(at) + outwards) / 2;
    const FieldMap::Value field =
        fieldAt(map, sqrtf(outwards * outwards + leftwards * leftwards), at.z + cotTheta * half);
    const float turn = curvature() * half;
    const float forwardField = forwardPart({field.x, field.y, 0});
    const float leftField = leftPart({field.x, field.y, 0});
    bend = -ptPerTeslaCm * (field.z - cotTheta * (field.rOverR * outwards + forwardField + turn * leftField));
    const float halfDip = ptPerTeslaCm * qOverPt * (field.rOverR * leftwards + leftField - turn * forwardField) * half;
    dipBy(halfDip);
    const Move move = glide(step);
    dipBy(halfDip);
    return move;
  }

  PENSTOCK_HOST_DEVICE void turnBy(float cosine, float sine) {
    const float turned = cosPhi * cosine - sinPhi * sine;
    sinPhi = sinPhi * cosine + cosPhi * sine;
    cosPhi = turned;
  }

  // A small turn towards +z, at the same momentum.
  PENSTOCK_HOST_DEVICE void dipBy(float angle) {
    qOverPt += qOverPt * cotTheta * angle;
    cotTheta += angle * secantSquared();
  }

  PENSTOCK_HOST_DEVICE Offset offsetOf(const Point& hit) const {
    const Vector apart = hit.at - at;
    const float ahead = forwardPart(apart);
    const float leftU = leftPart(hit.errorU);
    const float leftV = leftPart(hit.errorV);
    const float leftW = leftPart(hit.errorW);
    const float upU = hit.errorU.z - cotTheta * forwardPart(hit.errorU);
    const float upV = hit.errorV.z - cotTheta * forwardPart(hit.errorV);
    const float upW = hit.errorW.z - cotTheta * forwardPart(hit.errorW);
    return {leftPart(apart) - curvature() * ahead * ahead / 2,
            apart.z - cotTheta * ahead,
            leftU * leftU + leftV * leftV + leftW * leftW,
            leftU * upU + leftV * upV + leftW * upW,
            upU * upU + upV * upV + upW * upW,
            ahead};
  }

  // How far it moves along the layer's normal for each unit of arc.
  PENSTOCK_HOST_DEVICE float incidenceOn(const DetectorLayer& layer) const {
    return larger(fabsf(layer.isBarrel ? forwardPart(at) / layer.position : cotTheta), 0.1F);
  }
};

// What a layer does to a pion.
struct Passage {
  float angleVariance;  // by Highland's formula
  float momentumLoss;   // as a share

  PENSTOCK_HOST_DEVICE static Passage through(const DetectorLayer& layer, float energyLoss, const Helix& helix) {
    const float lengths = layer.radiationLengths * sqrtf(helix.secantSquared()) / helix.incidenceOn(layer);
    const float perMomentumSquared = helix.qOverPt * helix.qOverPt / helix.secantSquared();
    const float perBetaSquared = 1 + pionMass * pionMass * perMomentumSquared;
    return {squared(0.0136F * (1 + 0.038F * quickLog(lengths))) * lengths * perMomentumSquared * perBetaSquared,
            smaller(energyLoss * lengths * perBetaSquared * sqrtf(perMomentumSquared * perBetaSquared), 0.3F)};
  }
};

// Through three hits, at the middle one.
struct ThreePointHelix {
  Helix helix;
  float arcBefore;
  float arcAfter;
  float kink;  // the change of cotTheta

  PENSTOCK_HOST_DEVICE ThreePointHelix(const FieldMap& map, Vector first, const Point& middle, Vector last) {
    const Vector back = middle.at - first;
    const Vector ahead = last - middle.at;
    const float before = sqrtf(back.x * back.x + back.y * back.y);
    const float after = sqrtf(ahead.x * ahead.x + ahead.y * ahead.y);
    const float across = sqrtf(squared(back.x + ahead.x) + squared(back.y + ahead.y));
    const float curvature = 2 * (back.x * ahead.y - back.y * ahead.x) / (before * after * across);
    const auto arcOver = [curvature](float chord) {
      const float w = squared(curvature * chord / 2);
      return chord * (1 + w * (1.F / 6 + w * (3.F / 40 + w * 0.06F)));
    };
    arcBefore = arcOver(before);
    arcAfter = arcOver(after);
    kink = ahead.z / arcAfter - back.z / arcBefore;

    const float cotTheta = (back.z + ahead.z) / (arcBefore + arcAfter);
    const FieldMap::Value field = fieldAt(map, middle.r, middle.at.z);
    const float forwardField = field.rOverR * middle.r + (field.x * ahead.x + field.y * ahead.y) / after;
    const float bend = -ptPerTeslaCm * (field.z - cotTheta * forwardField);
    helix = {middle.at, ahead.x / after, ahead.y / after, cotTheta, curvature / bend, bend};
    const float sine = -curvature * after / 2;
    helix.turnBy(sqrtf(larger(1 - sine * sine, 0)), sine);
  }
};

}  // namespace penstock::tracking
