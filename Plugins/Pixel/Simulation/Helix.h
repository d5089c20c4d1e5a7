#pragma once

#include <cmath>
#include <numbers>
#include <optional>

namespace penstock::pixel::simulation {

// Transverse momentum for each cm of radius, in GeV, in the solenoid's 3.81 T.
inline constexpr double momentumPerRadius = 0.0114257;
inline constexpr double fullTurn = 2 * std::numbers::pi;

struct Vector {
  double x;
  double y;
  double z;

  static Vector from(const float (&values)[3]) { return {values[0], values[1], values[2]}; }
  double radius() const { return std::sqrt(x * x + y * y); }
  Vector operator+(const Vector& other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator-(const Vector& other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  double dot(const Vector& other) const { return x * other.x + y * other.y + z * other.z; }
  Vector cross(const Vector& other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
};

// A particle's path from one point on. An arc is a length along its projection on the x-y plane.
struct Helix {
  Vector position;
  Vector direction;  // for each cm of arc, so z is cot(theta)
  double curvature;  // positive for a positive charge, which turns clockwise

  static Helix from(Vector start, double phi, double cotTheta, double chargeOverPt) {
    return {start, {std::cos(phi), std::sin(phi), cotTheta}, chargeOverPt * momentumPerRadius};
  }

  Helix after(double arc) const {
    const double sine = std::sin(curvature * arc);
    const double cosine = std::cos(curvature * arc);
    const Vector turned{direction.x * cosine + direction.y * sine, direction.y * cosine - direction.x * sine,
                        direction.z};
    const Vector step{(direction.y - turned.y) / curvature, (turned.x - direction.x) / curvature, direction.z * arc};
    return {position + step, turned, curvature};
  }

  // To where it next passes outwards through a cylinder around the beam, if it ever does.
  std::optional<double> arcToRadius(double radius) const {
    const Vector centre = position + Vector{direction.y, -direction.x, 0} * (1 / curvature);
    const double distance = centre.radius();
    const double sine = (curvature * (radius * radius - distance * distance) - 1 / curvature) / (2 * distance);
    if (!(std::abs(sine) < 1)) return std::nullopt;
    const double now =
        std::atan2(centre.y * direction.x - centre.x * direction.y, centre.x * direction.x + centre.y * direction.y);
    const double turn = (std::asin(sine) - now) * std::copysign(1.0, curvature);
    return (turn < 0 ? turn + fullTurn : turn) / std::abs(curvature);
  }
};

}  // namespace penstock::pixel::simulation
