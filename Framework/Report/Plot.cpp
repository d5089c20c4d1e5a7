#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "Framework/Error.h"
#include "Framework/Report.h"

namespace penstock {
namespace {

using detail::escapeMarkup;

// Told apart by the colour-blind too.
constexpr std::array<std::string_view, 7> colours{"#0072b2", "#d55e00", "#009e73", "#222222",
                                                  "#cc79a7", "#e69f00", "#56b4e9"};
constexpr double leftMargin = 72;
constexpr double rightMargin = 20;
constexpr double topMargin = 30;
constexpr double bottomMargin = 44;
constexpr double legendLine = 18;
constexpr double pixelsPerCharacter = 7;

// Maps an axis's values to pixels. Its ends are held as logarithms if the axis is logarithmic.
class Scale {
 public:
  Scale(const Plot::Axis& axis, const std::vector<double>& values, double pixels)
      : logarithmic_(axis.logarithmic), pixels_(pixels) {
    if (!shows(axis.least.value_or(1)) || !shows(axis.most.value_or(1)) ||
        (axis.least && axis.most && *axis.least >= *axis.most)) {
      throw Error(fmt::format(
          "the limits of the axis \"{}\" must be finite, rising and, if it is logarithmic, positive", axis.label));
    }
    fitTo(values);
    const double span = high_ - low_;
    if (axis.least) low_ = transform(*axis.least);
    if (axis.most) high_ = transform(*axis.most);
    if (high_ <= low_ && axis.least) high_ = low_ + std::max(span, std::abs(low_));
    if (high_ <= low_) low_ = high_ - std::max(span, std::abs(high_));
  }

  bool shows(double value) const { return std::isfinite(value) && (!logarithmic_ || value > 0); }

  // From the lower end. Points far outside are pulled in, to keep the file small.
  double pixel(double value) const {
    constexpr double farOutside = 100;
    const double fraction = logarithmic_ && value <= 0 ? -1 : (transform(value) - low_) / (high_ - low_);
    return pixels_ * (std::isnan(fraction) ? -1 : std::clamp(fraction, -farOutside, farOutside));
  }

  std::vector<double> ticks(double leastPixelsApart) const {
    const double mostTicks = std::max(2.0, pixels_ / leastPixelsApart);
    if (!logarithmic_) return roundNumbers(low_, high_, mostTicks);
    if (high_ - low_ < 1) return roundNumbers(std::pow(10, low_), std::pow(10, high_), mostTicks);
    const bool fewDecades = 3 * (high_ - low_) <= mostTicks;
    const auto stride = static_cast<int>(std::ceil((high_ - low_) / mostTicks));
    std::vector<double> ticks;
    for (auto decade = static_cast<int>(std::floor(low_)); decade <= high_; decade += stride) {
      for (const double factor : {1.0, 2.0, 5.0}) {
        const double tick = factor * std::pow(10, decade);
        if ((factor == 1 || fewDecades) && std::abs(pixel(tick) - pixels_ / 2) < pixels_ / 2 + 0.5) {
          ticks.push_back(tick);
        }
      }
    }
    return ticks;
  }

 private:
  // Clamped, so that a range and its padding stay finite.
  double transform(double value) const {
    constexpr double largest = 1e100;
    return logarithmic_ ? std::log10(std::clamp(value, 1 / largest, largest)) : std::clamp(value, -largest, largest);
  }

  void fitTo(const std::vector<double>& values) {
    for (const double value : values) {
      if (!shows(value)) continue;
      low_ = std::min(low_, transform(value));
      high_ = std::max(high_, transform(value));
    }
    if (low_ > high_) low_ = high_ = 0;
    constexpr double tiny = 1e-100;
    double padding = (high_ - low_) / 20;
    if (padding <= std::abs(high_) * 1e-9 + tiny) padding = std::abs(high_) > tiny ? std::abs(high_) / 10 : 1;
    low_ -= padding;
    high_ += padding;
  }

  static std::vector<double> roundNumbers(double low, double high, double mostTicks) {
    const double leastStep = (high - low) / mostTicks;
    if (leastStep <= 0) return {low};
    const double decade = std::pow(10, std::floor(std::log10(leastStep)));
    double step = 10 * decade;
    for (const double factor : {5.0, 2.0, 1.0}) {
      if (factor * decade >= leastStep) step = factor * decade;
    }
    constexpr double rounding = 1e-6;
    const double first = std::ceil(low / step - rounding);
    std::vector<double> ticks;
    for (int count = 0; count <= mostTicks && first + count <= high / step + rounding; ++count) {
      ticks.push_back((first + count) * step);
    }
    return ticks;
  }

  bool logarithmic_;
  double pixels_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

std::string text(double x, double y, std::string_view attributes, std::string_view content) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, escapeMarkup(content));
}

std::string stroke(std::string_view path, std::string_view colour, double width) {
  return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\"/>\n",
                     path, colour, width);
}

// Coordinates start from the upper left corner of the area between the axes.
class Drawing {
 public:
  explicit Drawing(const Plot& plot)
      : plot_(&plot),
        width_(plot.width),
        height_(plot.height),
        x_(plot.x, extent(plot, false), width_),
        y_(plot.y, extent(plot, true), height_) {}

  std::string svg() const {
    double legendBottom = height_ + bottomMargin;
    const std::string legendText = legend(legendBottom);
    std::string svg = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"{2} {3} {0} {1}\" "
        "font-family=\"sans-serif\" font-size=\"12\" text-anchor=\"middle\" role=\"img\">\n<title>{4}</title>\n"
        "<rect x=\"{2}\" y=\"{3}\" width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
        leftMargin + width_ + rightMargin, topMargin + legendBottom, -leftMargin, -topMargin,
        escapeMarkup(plot_->title));
    svg += axes();
    svg += fmt::format("<svg width=\"{}\" height=\"{}\">\n", width_, height_);  // clips the series
    for (std::size_t index = 0; index < plot_->series.size(); ++index) {
      svg += draw(plot_->series[index], colours[index % colours.size()]);
    }
    return svg + "</svg>\n" + legendText + "</svg>\n";
  }

 private:
  static std::vector<double> extent(const Plot& plot, bool vertical) {
    std::vector<double> values;
    for (const Plot::Series& series : plot.series) {
      for (const Plot::Point& point : series.points) {
        values.push_back(vertical ? point.y : point.x);
        if (vertical) values.insert(values.end(), {point.y - point.errorBelow, point.y + point.errorAbove});
      }
    }
    return values;
  }

  double down(double y) const { return height_ - y_.pixel(y); }

  std::string axes() const {
    std::string grid;
    std::string labels = text(width_ / 2, -10, R"(font-size="14" font-weight="bold")", plot_->title);
    for (const double tick : x_.ticks(42)) {
      grid += fmt::format("M{:.1f} 0v{}", x_.pixel(tick), height_ + 4);
      labels += text(x_.pixel(tick), height_ + 17, "", fmt::format("{:g}", tick));
    }
    for (const double tick : y_.ticks(26)) {
      grid += fmt::format("M-4 {:.1f}H{}", down(tick), width_);
      labels += text(-7, down(tick) + 4, R"(text-anchor="end")", fmt::format("{:g}", tick));
    }
    labels += text(width_ / 2, height_ + 35, "", plot_->x.label);
    labels += text(-height_ / 2, 13 - leftMargin, R"svg(transform="rotate(-90)")svg", plot_->y.label);
    return stroke(grid, "#ddd", 1) + stroke(fmt::format("M0 0H{}V{}H0Z", width_, height_), "#666", 1) + labels;
  }

  std::string draw(const Plot::Series& series, std::string_view colour) const {
    std::string lines;
    std::string bars;
    std::string marks;
    bool joined = false;
    for (const Plot::Point& point : series.points) {
      if (joined && series.style == Plot::Style::Steps && x_.shows(point.x)) {
        lines += fmt::format("H{:.1f}", x_.pixel(point.x));
      }
      if (!x_.shows(point.x) || !y_.shows(point.y)) {
        joined = false;
        continue;
      }
      const std::string place = fmt::format("{:.1f} {:.1f}", x_.pixel(point.x), down(point.y));
      if (isLine(series) || series.style == Plot::Style::JoinedPoints) {
        lines += (joined ? 'L' : 'M') + place;
        joined = true;
      }
      if (isLine(series)) continue;
      marks += 'M' + place + "h0";
      if (series.style != Plot::Style::Dots && point.errorBelow + point.errorAbove > 0) {
        bars += fmt::format("M{:.1f} {:.1f}V{:.1f}", x_.pixel(point.x), down(point.y - point.errorBelow),
                            down(point.y + point.errorAbove));
      }
    }
    return stroke(lines + bars, colour, 1.2) + stroke(marks, colour, series.style == Plot::Style::Dots ? 2 : 6);
  }

  static bool isLine(const Plot::Series& series) {
    return series.style == Plot::Style::Line || series.style == Plot::Style::Steps;
  }

  // Below the axes, where it hides nothing. Moves `bottom` down by its height.
  std::string legend(double& bottom) const {
    std::string svg;
    double left = width_;
    for (std::size_t index = 0; index < plot_->series.size(); ++index) {
      const Plot::Series& series = plot_->series[index];
      if (series.name.empty()) continue;
      const double entryWidth = 30 + pixelsPerCharacter * static_cast<double>(series.name.size());
      if (left + entryWidth > width_) {
        left = 0;
        bottom += legendLine;
      }
      const std::string_view colour = colours[index % colours.size()];
      svg += isLine(series) ? stroke(fmt::format("M{} {}h14", left, bottom - 12), colour, 2)
                            : stroke(fmt::format("M{} {}h0", left + 10, bottom - 12), colour, 6);
      svg += text(left + 19, bottom - 8, R"(text-anchor="start")", series.name);
      left += entryWidth;
    }
    return svg;
  }

  const Plot* plot_;
  double width_;
  double height_;
  Scale x_;
  Scale y_;
};

}  // namespace

std::string Plot::toSvg() const { return Drawing(*this).svg(); }

}  // namespace penstock
