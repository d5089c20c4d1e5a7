#pragma once

// Self-contained HTML pages and SVG plots. Every string is plain text: markup in it is shown, not obeyed.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock {

// Points that an axis cannot show (not finite, or not positive on a logarithmic one) are left out, and break a line.
struct Plot {
  struct Axis {
    // A limit that is absent is taken from the points.
    Axis(std::string text = "", bool inDecades = false, std::optional<double> from = {}, std::optional<double> to = {})
        : label(std::move(text)), logarithmic(inDecades), least(from), most(to) {}

    std::string label;
    bool logarithmic;
    std::optional<double> least;
    std::optional<double> most;
  };
  enum class Style : std::uint8_t {
    Line,
    Steps,        // each y holds up to the next point's x, so a histogram needs a last point for its upper edge
    Points,       // with error bars
    Dots,         // small, for thousands
    JoinedPoints  // with error bars, and a line through them
  };
  struct Point {
    double x;
    double y;
    double errorBelow = 0;
    double errorAbove = 0;
  };
  struct Series {
    std::string name;  // for the legend, unless it is empty
    Style style;
    std::vector<Point> points;
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series{};
  // Of the area between the axes, in pixels.
  unsigned width = 380;
  unsigned height = 240;

  // A whole SVG file. Throws Error for limits that are out of order, or that their axis cannot show.
  std::string toSvg() const;
};

// A raster image with a title.
struct Picture {
  enum class Palette : std::uint8_t { Grey, BlueToRed };

  std::string title;
  Palette palette;
  unsigned width;
  // Whole rows, from the bottom up. The palette runs from 0 to 1, and NaN is yellow.
  std::vector<double> levels;
  unsigned zoom = 1;
};

// A page, built from the top down. Plots and pictures that follow one another stand side by side.
class Report {
 public:
  static constexpr int formatVersion = 1;

  explicit Report(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  // Keeps its spaces and line breaks.
  void code(std::string_view text);
  void table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows);
  void plot(const Plot& plot);
  void picture(const Picture& picture);
  // For a page that is replaced while a browser shows it.
  void reloadEvery(unsigned seconds);

  std::string toHtml() const;

 private:
  std::string title_;
  std::string reload_;
  std::string body_;
};

namespace detail {

std::string escapeMarkup(std::string_view text);

}  // namespace detail
}  // namespace penstock
