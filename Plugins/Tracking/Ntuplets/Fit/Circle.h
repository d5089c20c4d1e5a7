#pragma once

#include "CUDACore/Arithmetic.h"

namespace penstock::tracking::ntuplets {

struct Vector2 {
  double x;
  double y;

  PENSTOCK_HOST_DEVICE Vector2 operator+(Vector2 other) const { return {x + other.x, y + other.y}; }
  PENSTOCK_HOST_DEVICE Vector2 operator-(Vector2 other) const { return {x - other.x, y - other.y}; }
  PENSTOCK_HOST_DEVICE Vector2 operator*(double factor) const { return {x * factor, y * factor}; }
  PENSTOCK_HOST_DEVICE double dot(Vector2 other) const { return x * other.x + y * other.y; }
  PENSTOCK_HOST_DEVICE double cross(Vector2 other) const { return x * other.y - y * other.x; }
  PENSTOCK_HOST_DEVICE double lengthSquared() const { return dot(*this); }
};

// A number for each of a circle's parameters.
struct CircleRow {
  double phi;
  double distance;
  double curvature;

  PENSTOCK_HOST_DEVICE double dot(const CircleRow& other) const {
    return phi * other.phi + distance * other.distance + curvature * other.curvature;
  }
};

// A circle at its closest approach to the origin, with the rows of its covariance.
struct Circle {
  Vector2 direction;  // (cos phi, sin phi), which spares all trigonometry
  double distance;
  double curvature;
  CircleRow ofPhi;
  CircleRow ofDistance;
  CircleRow ofCurvature;

  // Moves to coordinates in which the present origin lies at `origin` (Karimaki, NIM A305 (1991) 187).
  PENSTOCK_HOST_DEVICE void shift(Vector2 origin) {
    const double along = origin.dot(direction);
    const double across = origin.cross(direction) + distance;
    const double reachSquared = along * along + across * across;
    const double oldScale = 1 + curvature * distance;
    const double newScale = 1 + curvature * across;
    const Vector2 heading{oldScale * direction.x - curvature * origin.y, oldScale * direction.y + curvature * origin.x};
    const double power = 2 * across + curvature * reachSquared;
    const double root = gpu::squareRoot(1 + curvature * power);
    const double headingScale = gpu::inverseOf(heading.lengthSquared());
    const double inverse = gpu::inverseOf(root * (1 + root));
    const double lambda = 0.5 * power * root * inverse * inverse;
    const double mu = inverse + curvature * lambda;

    const CircleRow newPhi{headingScale * oldScale * newScale, -headingScale * curvature * curvature * along,
                           headingScale * along};
    const CircleRow newDistance{2 * mu * oldScale * along, 2 * mu * newScale, mu * reachSquared - lambda * power};
    const CircleRow withPhi = covarianceWith(newPhi);
    const CircleRow withDistance = covarianceWith(newDistance);
    ofPhi = {newPhi.dot(withPhi), newDistance.dot(withPhi), withPhi.curvature};
    ofDistance = {ofPhi.distance, newDistance.dot(withDistance), withDistance.curvature};
    ofCurvature = {ofPhi.curvature, ofDistance.curvature, ofCurvature.curvature};
    direction = heading * gpu::squareRoot(headingScale);
    distance = power * root * inverse;
  }

  PENSTOCK_HOST_DEVICE CircleRow covarianceWith(const CircleRow& combination) const {
    return {ofPhi.dot(combination), ofDistance.dot(combination), ofCurvature.dot(combination)};
  }
};

}  // namespace penstock::tracking::ntuplets
