#include "Framework/Report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <png.h>

#include <array>
#include <limits>
#include <random>

#include "Framework/Error.h"
#include "test/Support/Environment.h"

namespace penstock {
namespace {

using testing::HasSubstr;
using testing::Not;
using Limits = std::numeric_limits<double>;

// One pixel for each unit, with y counted downwards from 100.
std::string drawn(Plot::Style style, std::vector<Plot::Point> points) {
  return Plot{"", {"", false, 0, 100}, {"", false, 0, 100}, {{"", style, std::move(points)}}, 100, 100}.toSvg();
}

TEST(Report, TextStaysTextEverywhere) {
  const std::string hostile = "<b>&\"\x01";
  Report report(hostile);
  report.heading(hostile);
  report.paragraph(hostile);
  report.code(hostile);
  report.table({hostile}, {{hostile}});
  report.plot({hostile, {hostile}, {hostile}, {{hostile, Plot::Style::Line, {{1, 2}}}}});
  const std::string html = report.toHtml();
  EXPECT_THAT(html, Not(HasSubstr("<b>")));
  EXPECT_THAT(html, Not(HasSubstr("\x01")));
  EXPECT_THAT(html, HasSubstr("<td>&#60;b&#62;&#38;&#34;&#xFFFD;</td>"));
}

TEST(Report, APictureDecodesToItsLevelsFromTheTopDown) {
  // Several widths, since the padding of base64 depends on the size.
  for (unsigned width = 2; width < 12; ++width) {
    std::vector<double> levels(2 * width, 0.5);
    levels.front() = -1;
    levels[width] = 1;
    levels.back() = Limits::quiet_NaN();
    Report report("");
    report.picture({"", Picture::Palette::BlueToRed, width, levels});
    const std::string html = report.toHtml();
    const std::size_t start = html.find("image/png;base64,") + 17;
    const test::ProgramRun png = test::runProgram(
        {"base64", "-d", test::TempDirectory().write("digits", html.substr(start, html.find('"', start) - start))});
    ASSERT_EQ(png.status, 0) << png.err;

    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    ASSERT_TRUE(png_image_begin_read_from_memory(&image, png.out.data(), png.out.size()));
    ASSERT_EQ(std::pair(image.width, image.height), std::pair(width, 2U));
    image.format = PNG_FORMAT_RGB;
    using Colour = std::array<png_byte, 3>;
    std::vector<Colour> pixels(levels.size());
    ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
    std::vector<Colour> expected(levels.size(), {255, 255, 255});
    expected.front() = {255, 0, 0};
    expected[width - 1] = {0xE6, 0xC2, 0};
    expected[width] = {0, 0, 255};
    EXPECT_EQ(pixels, expected);
  }
}

TEST(Plot, DrawsEachStyleWhereItsPointsAre) {
  EXPECT_THAT(drawn(Plot::Style::Line, {{10, 20}, {30, 40}, {40, Limits::quiet_NaN()}, {50, 60}}),
              HasSubstr("\"M10.0 80.0L30.0 60.0M50.0 40.0\""));
  EXPECT_THAT(drawn(Plot::Style::Steps, {{10, 20}, {30, 40}}), HasSubstr("\"M10.0 80.0H30.0L30.0 60.0\""));
  EXPECT_THAT(drawn(Plot::Style::Points, {{10, 20, 1, 2}}), HasSubstr("\"M10.0 81.0V78.0\""));
  EXPECT_THAT(drawn(Plot::Style::Dots, {{10, 20}}), HasSubstr("\"M10.0 80.0h0\""));
}

TEST(Plot, SpacesDecadesEvenlyOnALogarithmicAxis) {
  const std::string svg =
      Plot{"", {"", true, 1, 1000}, {"", false, 0, 1}, {{"", Plot::Style::Dots, {{0, 1}, {10, 1}, {100, 1}}}}, 300, 100}
          .toSvg();
  EXPECT_THAT(svg, HasSubstr("\"M100.0 0.0h0M200.0 0.0h0\""));
  for (const char* tick : {">1<", ">10<", ">100<", ">1000<", ">0<", ">0.5<"}) EXPECT_THAT(svg, HasSubstr(tick));
}

TEST(Plot, RefusesImpossibleLimits) {
  EXPECT_THROW((Plot{"", {"", false, 2, 1}, {""}}.toSvg()), Error);
  EXPECT_THROW((Plot{"", {""}, {"", true, 0}}.toSvg()), Error);
}

TEST(Plot, WritesOnlyFiniteNumbersWhateverItIsGiven) {
  const std::array values{
      0.0, 1.0, 1 + 1e-15, -3.5, 1e-320, Limits::max(), Limits::lowest(), Limits::infinity(), Limits::quiet_NaN()};
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  const auto any = [&] { return values[random() % values.size()]; };
  for (int trial = 0; trial < 3000; ++trial) {
    Plot plot{"", {"", random() % 2 == 0}, {"", random() % 2 == 0}};
    if (random() % 4 == 0) plot.y.least = 1;
    if (random() % 4 == 0) plot.x.most = 1;
    plot.series.push_back({"", static_cast<Plot::Style>(random() % 5), {}});
    for (auto points = random() % 4; points > 0; --points) {
      plot.series[0].points.push_back({any(), any(), any(), any()});
    }
    const std::string svg = plot.toSvg();
    ASSERT_THAT(svg, Not(HasSubstr("nan")));
    ASSERT_THAT(svg, Not(HasSubstr("inf")));
    ASSERT_LT(svg.size(), 5000);
  }
}

}  // namespace
}  // namespace penstock
