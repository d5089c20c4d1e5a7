#pragma once

// The broken-line fit of one track (Blobel, NIM A566 (2006) 14): a first helix, then a line in arc length and z and a
// circle in x and y, both with kinks for multiple scattering. It is one fixed formula, so both back ends use it.

#include "DataFormats/Detector.h"
#include "Plugins/Tracking/Elementary.h"
#include "Plugins/Tracking/Ntuplets/Fit/BrokenLine.h"
#include "Plugins/Tracking/Ntuplets/Fit/Circle.h"
#include "Plugins/Tracking/Ntuplets/Fit/FitValues.h"
#include "Plugins/Tracking/Ntuplets/Fit/Scattering.h"

namespace penstock::tracking::ntuplets {

// The hits, as the helix through the first, the middle and the last of them sees them.
template <int points>
struct Helix {
  Vector2 position[points];
  double z[points];
  double radius;
  double charge;
  double slope;   // dz / d(arc)
  double cosDip;  // 1 / sqrt(1 + slope^2)
  Vector2 outward[points];
  double radialOffset[points];
  double arc[points];   // in x and y, from the point nearest the beam
  double path[points];  // along the helix
  double radialVariance[points];
  double lineVariance[points];
  // The variance that the direction gains between two hits, and in the module of each but the last.
  double scattering[points - 1];
  double moduleScattering[points - 1];

  // No later hit can show it.
  PENSTOCK_HOST_DEVICE double firstKink() const { return scattering[0] + moduleScattering[0]; }
};

template <int points>
PENSTOCK_HOST_DEVICE void fitFirstHelix(Helix<points>& helix) {
  constexpr int last = points - 1;
  constexpr double pi = std::numbers::pi;
  const Vector2* position = helix.position;
  const Vector2 toMiddle = position[points / 2] - position[0];
  const Vector2 toLast = position[last] - position[0];
  const Vector2 normal = toLast * toMiddle.lengthSquared() - toMiddle * toLast.lengthSquared();
  const Vector2 toCentre = Vector2{normal.y, -normal.x} * gpu::divide(0.5, toMiddle.cross(toLast));
  const Vector2 centreToBeam = (position[0] + toCentre) * -1;
  helix.radius = gpu::squareRoot(toCentre.lengthSquared());
  helix.charge = toMiddle.cross(toLast) > 0 ? -1 : 1;  // of this very circle, or the arcs would run backwards

  double angle[points];
  PENSTOCK_TRACKING_UNROLL
  for (int point = 0; point < points; ++point) {
    const Vector2 fromCentre = (position[point] - position[0]) - toCentre;
    const double distance = gpu::squareRoot(fromCentre.lengthSquared());
    helix.outward[point] = fromCentre * gpu::inverseOf(distance);
    helix.radialOffset[point] = distance - helix.radius;
    angle[point] = portableAtan2(fromCentre.cross(centreToBeam), fromCentre.dot(centreToBeam));
    helix.arc[point] = helix.charge * helix.radius * angle[point];
  }
  const double difference = angle[last] - angle[0];
  const double turn = difference - (fabs(difference) > pi ? copysign(2 * pi, difference) : 0);
  helix.slope = gpu::divide(helix.charge * (helix.z[last] - helix.z[0]), helix.radius * turn);
  helix.cosDip = gpu::inverseOf(gpu::squareRoot(1 + helix.slope * helix.slope));
  for (int point = 0; point < points; ++point) {
    helix.path[point] = helix.cosDip * (helix.arc[point] + helix.slope * helix.z[point]);
  }
}

template <int points>
PENSTOCK_HOST_DEVICE double inverseMomentumOf(const Helix<points>& helix, const FitConstants& constants) {
  const double pt = constants.ptPerRadius * helix.radius;
  return gpu::divide(helix.cosDip, pt < highestScatteredPt ? pt : highestScatteredPt);
}

// `normal` is the part of the module's in x and y.
template <int points>
PENSTOCK_HOST_DEVICE void addModuleScattering(Helix<points>& helix, int point, double inverseMomentum,
                                              float radiationLengths, Vector2 normal, double normalZ) {
  const double cosine = helix.cosDip * (helix.charge * normal.cross(helix.outward[point]) + helix.slope * normalZ);
  const float material =
      gpu::divide(radiationLengths, larger(fabsf(static_cast<float>(cosine)), leastScatteringCosine));
  helix.moduleScattering[point] = scatteringInModule(material, quickLog(material), inverseMomentum);
}

template <int points>
PENSTOCK_HOST_DEVICE void addScattering(Helix<points>& helix, double inverseMomentum, const FitConstants& constants) {
  PENSTOCK_TRACKING_UNROLL
  for (int step = 0; step < points - 1; ++step) {
    const double material = fabs(helix.path[step + 1] - helix.path[step]) * constants.radiationLengthsPerCm;
    helix.scattering[step] = scatteringInGap(material, portableLog(material), inverseMomentum);
  }
}

// Adds the error along one axis of a hit's module. `sense` is 1 for a clockwise track, and -1 for another.
template <int points>
PENSTOCK_HOST_DEVICE void addHitError(Helix<points>& helix, int point, double sense, double variance,
                                      Vector2 transverse, double alongZ) {
  const double radial = helix.outward[point].dot(transverse);
  const double offLine = helix.cosDip * (sense * helix.slope * helix.outward[point].cross(transverse) + alongZ);
  helix.radialVariance[point] += variance * radial * radial;
  helix.lineVariance[point] += variance * offLine * offLine;
}

template <int points>
PENSTOCK_HOST_DEVICE auto kinkVariances(const Helix<points>& helix, double scale) {
  typename BrokenLine<points>::Kinks variances{};
  for (int kink = 0; kink < points - 2; ++kink) {
    variances.at[kink] =
        scale * (helix.scattering[kink] + helix.scattering[kink + 1] + helix.moduleScattering[kink + 1]);
  }
  return variances;
}

struct LineFit {
  double cotTheta;
  double zip;
  double cotThetaVariance;
  double covariance;
  double zipVariance;
  double chi2;
};

template <int points>
PENSTOCK_HOST_DEVICE LineFit fitLine(const Helix<points>& helix) {
  double offset[points];
  for (int point = 0; point < points; ++point) {
    offset[point] = helix.cosDip * (helix.z[point] - helix.slope * helix.arc[point]);
  }
  const BrokenLine<points> line(helix.path, helix.lineVariance, kinkVariances(helix, 1));
  const auto kinks = line.kinksOf(offset);
  const auto pulls = line.weighted(kinks);
  const double first = offset[0] - line.lever(0).dot(pulls);
  const double second = offset[1] - line.lever(1).dot(pulls);

  // The first segment, extended back to the beam.
  const double perStep = line.inverseFirstStep();
  const double start = helix.path[0];
  const double firstVariance = line.covariance(0, 0);
  const double sharedVariance = line.covariance(0, 1);
  const double tilt = (second - first) * perStep;
  const double tiltVariance =
      (firstVariance - 2 * sharedVariance + line.covariance(1, 1)) * perStep * perStep + helix.firstKink();
  const double tiltWithFirst = (sharedVariance - firstVariance) * perStep;
  const double intercept = first - tilt * start;
  const double tiltWithIntercept = tiltWithFirst - start * tiltVariance;
  const double interceptVariance = firstVariance - start * (tiltWithFirst + tiltWithIntercept);

  // Turned back from the helix's frame.
  const double zipByIntercept = gpu::inverseOf(helix.cosDip * (1 - tilt * helix.slope));
  const double cotByTilt = zipByIntercept * zipByIntercept;
  const double zipByTilt = intercept * helix.cosDip * helix.slope * cotByTilt;
  const double zipWithTilt = zipByTilt * tiltVariance + zipByIntercept * tiltWithIntercept;
  const double zipWithIntercept = zipByTilt * tiltWithIntercept + zipByIntercept * interceptVariance;
  return {helix.cosDip * (helix.slope + tilt) * zipByIntercept,
          intercept * zipByIntercept,
          cotByTilt * cotByTilt * tiltVariance,
          cotByTilt * zipWithTilt,
          zipByTilt * zipWithTilt + zipByIntercept * zipWithIntercept,
          kinks.dot(pulls)};
}

struct CircleFit {
  Circle circle;
  double chi2;
};

template <int points>
PENSTOCK_HOST_DEVICE CircleFit fitCircle(const Helix<points>& helix) {
  const double stretch = 1 + helix.slope * helix.slope;
  const BrokenLine<points> line(helix.arc, helix.radialVariance, kinkVariances(helix, stretch));

  // A change of curvature adds `bend` times itself to the kinks.
  typename BrokenLine<points>::Kinks bend{};
  for (int kink = 0; kink < points - 2; ++kink) bend.at[kink] = 0.5 * (helix.arc[kink + 2] - helix.arc[kink]);
  const auto bendPulls = line.weighted(bend);
  auto kinks = line.kinksOf(helix.radialOffset);
  const double changeVariance = gpu::inverseOf(bend.dot(bendPulls));
  const double change = -kinks.dot(bendPulls) * changeVariance;
  for (int kink = 0; kink < points - 2; ++kink) kinks.at[kink] += change * bend.at[kink];
  const auto pulls = line.weighted(kinks);

  const Vector2 first = helix.position[0] - helix.outward[0] * line.lever(0).dot(pulls);
  const Vector2 chord = helix.position[1] - helix.outward[1] * line.lever(1).dot(pulls) - first;
  const double chordSquared = chord.lengthSquared();
  const double inverseChordSquared = gpu::inverseOf(chordSquared);
  const double sagitta = gpu::divide(0.25 * chordSquared,
                                     helix.radius + gpu::squareRoot(helix.radius * helix.radius - 0.25 * chordSquared));

  // How the direction and the distance at the chord's middle follow the two offsets, and the change of curvature.
  struct Derivatives {
    double byFirst;
    double bySecond;
    double byChange;
  };
  const double firstByChange = -line.lever(0).dot(bendPulls);
  const double secondByChange = -line.lever(1).dot(bendPulls);
  const auto derivatives = [&](double byFirst, double bySecond, double directly) {
    return Derivatives{byFirst, bySecond, byFirst * firstByChange + bySecond * secondByChange + directly};
  };
  const Vector2 direction = chord * gpu::squareRoot(inverseChordSquared);
  const Derivatives phi = derivatives(helix.outward[0].cross(chord) * inverseChordSquared,
                                      chord.cross(helix.outward[1]) * inverseChordSquared, 0);
  const Derivatives distance =
      derivatives(0.5 * helix.outward[0].cross(direction), 0.5 * helix.outward[1].cross(direction),
                  -0.125 * helix.charge * chordSquared);
  const auto covariance = [&](const Derivatives& one, const Derivatives& other) {
    return one.byFirst * other.byFirst * line.covariance(0, 0) +
           (one.byFirst * other.bySecond + one.bySecond * other.byFirst) * line.covariance(0, 1) +
           one.bySecond * other.bySecond * line.covariance(1, 1) + one.byChange * other.byChange * changeVariance;
  };
  const double phiWithDistance = covariance(phi, distance);
  const double phiWithCurvature = helix.charge * phi.byChange * changeVariance;
  const double distanceWithCurvature = helix.charge * distance.byChange * changeVariance;

  Circle circle{direction,
                -helix.charge * sagitta,
                helix.charge * (gpu::inverseOf(helix.radius) + change),
                {covariance(phi, phi), phiWithDistance, phiWithCurvature},
                {phiWithDistance, covariance(distance, distance), distanceWithCurvature},
                {phiWithCurvature, distanceWithCurvature, changeVariance}};
  circle.shift(chord * 0.5);
  circle.ofPhi.phi += stretch * helix.firstKink();
  circle.shift(first);
  return {circle, kinks.dot(pulls)};
}

// Reads `input(point, which)` for each value of a FitInput, and calls `output(which, value)` for each FitOutput.
template <int points, class Input, class Output>
PENSTOCK_HOST_DEVICE void fitTrack(const FitConstants& constants, const Input& input, const Output& output) {
  Helix<points> helix;
  for (int point = 0; point < points; ++point) {
    helix.position[point] = {input(point, FitInput::X), input(point, FitInput::Y)};
    helix.z[point] = input(point, FitInput::Z);
  }
  fitFirstHelix(helix);
  const double inverseMomentum = inverseMomentumOf(helix, constants);
  addScattering(helix, inverseMomentum, constants);
  PENSTOCK_TRACKING_UNROLL
  for (int point = 0; point < points - 1; ++point) {
    const auto axisAt = [&](int axis) {
      return Vector{input(point, axis + 1), input(point, axis + 2), input(point, axis + 3)};
    };
    const Vector normal = axisAt(FitInput::FirstAxis).cross(axisAt(FitInput::SecondAxis));
    addModuleScattering(helix, point, inverseMomentum, input(point, FitInput::RadiationLengths), {normal.x, normal.y},
                        normal.z);
  }
  const double sense = helix.charge > 0 ? 1 : constants.senseOfNegativeTracks;
  PENSTOCK_TRACKING_UNROLL
  for (int point = 0; point < points; ++point) {
    helix.radialVariance[point] = helix.lineVariance[point] = constants.alignmentVariance;
    for (int axis = FitInput::FirstAxis; axis < FitInput::Count; axis += FitInput::SecondAxis - FitInput::FirstAxis) {
      addHitError(helix, point, sense, input(point, axis), {input(point, axis + 1), input(point, axis + 2)},
                  input(point, axis + 3));
    }
  }
  const LineFit line = fitLine(helix);
  const auto [circle, circleChi2] = fitCircle(helix);

  const double perField = gpu::inverseOf(constants.ptPerRadius);
  const auto give = [&](int which, double value) { output(which, static_cast<float>(value)); };
  give(FitOutput::Phi, portableAtan2(circle.direction.y, circle.direction.x));
  give(FitOutput::Tip, circle.distance);
  give(FitOutput::QOverPt, circle.curvature * perField);
  give(FitOutput::CotTheta, line.cotTheta);
  give(FitOutput::Zip, line.zip);
  give(FitOutput::Pt, gpu::divide(constants.ptPerRadius, fabs(circle.curvature)));
  give(FitOutput::Eta, portableAsinh(line.cotTheta));
  give(FitOutput::Chi2, points == 3 ? line.chi2 + circleChi2 : gpu::divide(line.chi2 + circleChi2, 2. * points - 5));
  give(FitOutput::PhiVariance, circle.ofPhi.phi);
  give(FitOutput::PhiWithTip, circle.ofPhi.distance);
  give(FitOutput::PhiWithQOverPt, circle.ofPhi.curvature * perField);
  give(FitOutput::TipVariance, circle.ofDistance.distance);
  give(FitOutput::TipWithQOverPt, circle.ofDistance.curvature * perField);
  give(FitOutput::QOverPtVariance, circle.ofCurvature.curvature * perField * perField);
  give(FitOutput::CotThetaVariance, line.cotThetaVariance);
  give(FitOutput::CotThetaWithZip, line.covariance);
  give(FitOutput::ZipVariance, line.zipVariance);
}

}  // namespace penstock::tracking::ntuplets
