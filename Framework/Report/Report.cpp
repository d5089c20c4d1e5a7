#include "Framework/Report.h"

#include <fmt/format.h>

namespace penstock {
namespace {

constexpr std::string_view styleSheet = R"(
body { font: 15px/1.5 sans-serif; color: #222; background: #fff; max-width: 1420px; margin: 1.5em auto; padding: 0 1em; }
h2 { border-bottom: 1px solid #ccc; margin-top: 1.5em; }
p { max-width: 60em; }
pre { background: #f4f4f4; padding: 0.6em; overflow-x: auto; }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid #ddd; padding: 0.2em 1.5em 0.2em 0; text-align: left; }
body > svg { max-width: 100%; height: auto; vertical-align: top; }
figure { display: inline-block; margin: 0 1em 1em 0; vertical-align: top; }
img { max-width: 100%; image-rendering: pixelated; }
)";

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, detail::escapeMarkup(text));
}

std::string tableRow(std::string_view cellTag, const std::vector<std::string>& cells) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += element(cellTag, cell);
  return row + "</tr>\n";
}

}  // namespace

std::string detail::escapeMarkup(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  std::string escaped;
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (special.find(character) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{code});
    } else if (code < ' ' && character != '\n' && character != '\t') {
      escaped += "&#xFFFD;";  // XML allows no control characters, not even escaped
    } else {
      escaped += character;
    }
  }
  return escaped;
}

Report::Report(std::string_view title) : title_(title), body_(element("h1", title) + '\n') {}

void Report::heading(std::string_view text) { body_ += element("h2", text) + '\n'; }

void Report::paragraph(std::string_view text) { body_ += element("p", text) + '\n'; }

void Report::code(std::string_view text) { body_ += element("pre", text) + '\n'; }

void Report::table(const std::vector<std::string>& header, const std::vector<std::vector<std::string>>& rows) {
  body_ += "<table>\n" + tableRow("th", header);
  for (const std::vector<std::string>& row : rows) body_ += tableRow("td", row);
  body_ += "</table>\n";
}

void Report::plot(const Plot& plot) { body_ += plot.toSvg(); }

void Report::reloadEvery(unsigned seconds) {
  reload_ = fmt::format("\n<meta http-equiv=\"refresh\" content=\"{}\">", seconds);
}

std::string Report::toHtml() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="penstock-report-version" content="{}">
{}
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                     formatVersion, element("title", title_) + reload_, styleSheet, body_);
}

}  // namespace penstock
