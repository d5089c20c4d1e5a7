#pragma once

// Three hits fix a circle, so their fit has a short form. This is that of FitTrack.h in single precision, good to a few
// percent in the variances. It has no division or root, which are slow on a GPU, and both back ends round it alike.

#include "DataFormats/Detector.h"
#include "Plugins/Tracking/Ntuplets/Fit/FitValues.h"
#include "Plugins/Tracking/Ntuplets/Fit/Scattering.h"

namespace penstock::tracking::ntuplets {

PENSTOCK_HOST_DEVICE inline float planarDot(Vector one, Vector other) { return fmaf(one.x, other.x, one.y * other.y); }
PENSTOCK_HOST_DEVICE inline float planarCross(Vector one, Vector other) {
  return fmaf(one.x, other.y, -(one.y * other.x));
}

// The helix through three hits.
struct TripletHelix {
  float chords[2];  // in x and y
  float perChord[2];
  float perSpan;    // from the first hit to the last
  float curvature;  // positive for a clockwise turn
  float slopes[2];  // of z along each step's arc
  float slope;
  Vector headings[3];  // in x and y
  float radiusSquared[3];
  float tip;      // of either sign
  bool isGentle;  // it comes from near the beam and turns little, as all these formulas assume

  PENSTOCK_HOST_DEVICE explicit TripletHelix(const Vector (&hits)[3]) {
    const Vector steps[2] = {hits[1] - hits[0], hits[2] - hits[1]};
    const Vector span = hits[2] - hits[0];
    PENSTOCK_TRACKING_UNROLL
    for (int step = 0; step < 2; ++step) {
      perChord[step] = quickInverseRoot(planarDot(steps[step], steps[step]));
      chords[step] = planarDot(steps[step], steps[step]) * perChord[step];
    }
    perSpan = quickInverseRoot(planarDot(span, span));
    const float halfCurvature = planarCross(steps[1], steps[0]) * perChord[0] * perChord[1] * perSpan;
    curvature = 2 * halfCurvature;
    PENSTOCK_TRACKING_UNROLL
    for (int point = 0; point < 3; ++point) {
      const int step = point == 0 ? 0 : 1;
      const float sine = halfCurvature * chords[step];
      const float along = fmaf(-0.5F, sine * sine, 1) * perChord[step];
      const float aside = point == 2 ? -halfCurvature : halfCurvature;
      headings[point] = {fmaf(steps[step].x, along, -(steps[step].y * aside)),
                         fmaf(steps[step].y, along, steps[step].x * aside), 0};
      slopes[step] = steps[step].z * perChord[step] * fmaf(-1.F / 6, sine * sine, 1);
      radiusSquared[point] = planarDot(hits[point], hits[point]);
    }
    slope = span.z * perSpan * fmaf(-1.F / 6, squared(halfCurvature * (chords[0] + chords[1])), 1);
    tip = fmaf(-halfCurvature, radiusSquared[0], planarCross(headings[0], hits[0]));
    const bool bendsLittle = squared(halfCurvature) * radiusSquared[2] < 0.09F;
    const bool passesNearBeam = 25 * squared(tip) < radiusSquared[0];
    isGentle = bendsLittle & passesNearBeam & (fabsf(halfCurvature * tip) < 0.01F) &
               (planarDot(headings[0], hits[0]) > 0) & (perSpan * (chords[0] + chords[1]) < 1.1F);
  }
};

// A hit's errors, as a helix sees them. That in z is the larger of those for the two senses of turning.
struct TripletErrors {
  float radial;
  float inZ;  // at a given arc

  PENSTOCK_HOST_DEVICE static TripletErrors ofAlignment(float variance, float slope) {
    return {variance, variance * fmaf(slope, slope, 1)};
  }

  PENSTOCK_HOST_DEVICE void add(float variance, Vector axis, Vector heading, float slope) {
    radial = fmaf(variance, squared(planarCross(heading, axis)), radial);
    inZ = fmaf(variance, squared(fmaf(fabsf(slope), fabsf(planarDot(heading, axis)), fabsf(axis.z))), inZ);
  }
};

// For one of the first two hits.
struct TripletMaterial {
  float radiationLengths;
  Vector normal;
};

struct ShortFit {
  float pt;
  float cotTheta;
  float tipVariance;
  float chi2;

  PENSTOCK_HOST_DEVICE ShortFit(const FitConstants& constants, const TripletHelix& helix,
                                const TripletErrors (&errors)[3], const TripletMaterial (&materials)[2]) {
    const float stretch = fmaf(helix.slope, helix.slope, 1);
    const float cosDip = quickInverseRoot(stretch);
    const float perPt = fabsf(helix.curvature) * quickInverse(static_cast<float>(constants.ptPerRadius));
    const float inverseMomentum = cosDip * larger(perPt, 1 / highestScatteredPt);
    pt = quickInverse(perPt);

    // The variance that the direction in x and y gains up to the second hit, and at it.
    float scattering[2];
    float inGaps = 0;
    PENSTOCK_TRACKING_UNROLL
    for (int step = 0; step < 2; ++step) {
      const float gap = helix.chords[step] * (stretch * cosDip * static_cast<float>(constants.radiationLengthsPerCm));
      const Vector normal = materials[step].normal;
      const float cosine = cosDip * fabsf(fmaf(helix.slope, normal.z, planarDot(helix.headings[step], normal)));
      const float material = materials[step].radiationLengths * quickInverse(larger(cosine, leastScatteringCosine));
      inGaps += scatteringInGap(gap, crudeLog(gap), inverseMomentum);
      scattering[step] = stretch * (inGaps + scatteringInModule(material, crudeLog(material), inverseMomentum));
    }

    const float kink = helix.slopes[1] - helix.slopes[0];
    const float before = helix.perChord[0];
    const float after = helix.perChord[1];
    const float levers[2] = {before * errors[0].inZ, (before + after) * errors[1].inZ};
    const float kinkVariance =
        fmaf(before, levers[0],
             fmaf(before + after, levers[1], fmaf(after * after, errors[2].inZ, stretch * scattering[1])));
    const float pull = kink * quickInverse(kinkVariance);
    cotTheta = fmaf(pull * before, levers[0] + levers[1], helix.slopes[0]);
    chi2 = kink * pull;

    // The tip follows each hit's offset by Lagrange's weight, with chords for distances.
    float reach[3];  // squared, from the point nearest the beam
    PENSTOCK_TRACKING_UNROLL
    for (int point = 0; point < 3; ++point) reach[point] = fmaf(-helix.tip, helix.tip, helix.radiusSquared[point]);
    const float byLast = reach[1] * squared(helix.perSpan) * fmaf(after * after, errors[2].radial, scattering[1]);
    const float byMiddle = fmaf(reach[2] * squared(before * after), errors[1].radial, scattering[0]);
    tipVariance =
        fmaf(reach[1] * reach[2] * squared(before * helix.perSpan), errors[0].radial, reach[0] * (byMiddle + byLast));
  }
};

}  // namespace penstock::tracking::ntuplets
