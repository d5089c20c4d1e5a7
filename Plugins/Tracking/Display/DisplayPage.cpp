#include "Plugins/Tracking/Display/DisplayPage.h"

#include <fmt/format.h>

#include "Framework/Report.h"

namespace penstock::tracking::display {
namespace {

constexpr std::string_view eventStart = "\n<script type=\"application/json\" data-event=\"";
constexpr std::string_view eventEnd = "</script>";

constexpr std::string_view layout = R"html(<style>
body { font: 14px system-ui, sans-serif; margin: 0; height: 100vh; display: flex; flex-direction: column; color: #222; }
header { display: flex; flex-wrap: wrap; gap: 6px 18px; align-items: baseline; padding: 8px 12px; border-bottom: 1px solid #ccc; }
h1 { font-size: 17px; margin: 0; }
main { flex: 1; min-height: 0; display: grid; grid-template: 1fr / 2fr 3fr 250px; }
figure { position: relative; margin: 0; min-width: 0; border-right: 1px solid #ccc; }
canvas { position: absolute; width: 100%; height: 100%; cursor: crosshair; touch-action: none; }
figcaption { position: absolute; top: 6px; right: 8px; }
aside { padding: 0 12px; overflow: auto; }
th { text-align: left; font-weight: normal; color: #555; padding-right: 8px; vertical-align: top; }
input[type=number] { width: 4.5em; }
@media (max-width: 900px) { body { height: auto; } main { grid-template: 90vw 60vw auto / 1fr; } }
</style>
</head>
<body>
<header>
<h1>Event display</h1>
<label>Event <select id="event"></select></label>
<label>Tracks above <input id="least-pt" type="number" min="0" step="0.5" value="0"> GeV</label>
<label><input id="show-hits" type="checkbox" checked> Hits</label>
<span id="counts"></span>
</header>
<main>
<figure><canvas id="front" aria-label="x-y view"></canvas><figcaption>y against x, cm
<button aria-label="Zoom in">+</button> <button aria-label="Zoom out">&minus;</button> <button>Reset</button></figcaption></figure>
<figure><canvas id="side" aria-label="r-z view"></canvas><figcaption>r against z, cm; below the axis if y &lt; 0
<button aria-label="Zoom in">+</button> <button aria-label="Zoom out">&minus;</button> <button>Reset</button></figcaption></figure>
<aside><p>Click a track for its values. Scroll to zoom, and drag to move.</p><p id="legend"></p><table id="values"></table></aside>
</main>)html";

constexpr std::string_view script = R"js(
"use strict";
const colours = { hit: "#777", track: "#0072b2", fake: "#d55e00", chosen: "#000", vertex: "#009e73" };
const byId = (id) => document.getElementById(id);
const stored = [...document.querySelectorAll("script[data-event]")];
let shown = { hits: [], tracks: [], vertices: [] };
let chosen = null;

const visibleTracks = () => shown.tracks.filter((track) => track.pt >= Number(byId("least-pt").value));
const isFake = (track) => track.particle === null;

// From its closest approach to the beam, hit by hit.
function pointsOf(track) {
  const start = [shown.beam[0] + track.tip * Math.sin(track.phi), shown.beam[1] - track.tip * Math.cos(track.phi), track.zip];
  return [...(track.pt > 0 ? [start] : []), ...track.hits.map((hit) => shown.hits[hit])];
}

function distanceToSegment([x, y], [ax, ay], [bx, by]) {
  const along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1);
  const share = Math.min(1, Math.max(0, along));
  return Math.hypot(x - ax - share * (bx - ax), y - ay - share * (by - ay));
}

class View {
  // `project(point, side)` gives two coordinates. A track stays on one side of the axis.
  constructor(id, project) {
    Object.assign(this, { canvas: byId(id), project, centre: [0, 0], zoom: 1, reach: [1, 1] });
    const { canvas } = this;
    const placeOf = (mouse) => [mouse.clientX - canvas.getBoundingClientRect().left, mouse.clientY - canvas.getBoundingClientRect().top];
    let dragged = 0;
    canvas.onwheel = (wheel) => { wheel.preventDefault(); this.magnify(wheel.deltaY < 0 ? 1.25 : 0.8, placeOf(wheel)); };
    canvas.onpointerdown = () => { dragged = 0; };
    canvas.onpointermove = (move) => {
      if (move.buttons !== 1) return;
      dragged += Math.hypot(move.movementX, move.movementY);
      this.centre = [this.centre[0] - move.movementX / this.scale, this.centre[1] + move.movementY / this.scale];
      this.draw();
    };
    canvas.onclick = (click) => { if (dragged < 5) choose(this.trackAt(placeOf(click))); };
    const [closer, further, reset] = canvas.parentNode.querySelectorAll("button");
    closer.onclick = () => this.magnify(2, this.toScreen(this.centre));
    further.onclick = () => this.magnify(0.5, this.toScreen(this.centre));
    reset.onclick = () => { Object.assign(this, { centre: [0, 0], zoom: 1 }); this.draw(); };
  }

  fit() {
    this.reach = [1, 1];
    for (const hit of shown.hits) this.reach = this.project(hit, 1).map((value, axis) => Math.max(Math.abs(value), this.reach[axis]));
  }

  toScreen([x, y]) {
    return [this.size[0] / 2 + (x - this.centre[0]) * this.scale, this.size[1] / 2 - (y - this.centre[1]) * this.scale];
  }

  fromScreen([x, y]) {
    return [this.centre[0] + (x - this.size[0] / 2) / this.scale, this.centre[1] - (y - this.size[1] / 2) / this.scale];
  }

  magnify(factor, place) {
    const zoom = Math.min(1e5, Math.max(0.25, this.zoom * factor));
    this.centre = this.fromScreen(place).map((fixed, axis) => fixed + (this.centre[axis] - fixed) * this.zoom / zoom);
    this.zoom = zoom;
    this.draw();
  }

  pathOf(track) {
    const points = pointsOf(track);
    return points.map((point) => this.toScreen(this.project(point, points.at(-1)[1] < 0 ? -1 : 1)));
  }

  trackAt(place) {
    let nearest = { track: null, distance: 8 };
    for (const track of visibleTracks()) {
      const path = this.pathOf(track);
      const distance = Math.min(...path.slice(1).map((end, index) => distanceToSegment(place, path[index], end)));
      if (distance < nearest.distance) nearest = { track, distance };
    }
    return nearest.track;
  }

  drawGrid(pen) {
    const decade = 10 ** Math.floor(Math.log10(70 / this.scale));
    const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade * this.scale >= 70);
    const [low, high] = [this.fromScreen([0, this.size[1]]), this.fromScreen([this.size[0], 0])];
    for (const axis of [0, 1]) {
      for (let tick = Math.ceil(low[axis] / step); tick * step < high[axis]; ++tick) {
        const [x, y] = this.toScreen([tick * step, tick * step]);
        pen.fillStyle = "#eee";
        pen.fillRect(...(axis === 0 ? [x, 0, 1, this.size[1]] : [0, y, this.size[0], 1]));
        pen.fillStyle = "#555";
        pen.fillText(Number((tick * step).toPrecision(8)), ...(axis === 0 ? [x + 3, this.size[1] - 4] : [3, y - 3]));
      }
    }
  }

  draw() {
    const { canvas } = this;
    this.size = [Math.max(1, canvas.clientWidth), Math.max(1, canvas.clientHeight)];
    this.scale = 0.47 * this.zoom * Math.min(this.size[0] / this.reach[0], this.size[1] / this.reach[1]);
    [canvas.width, canvas.height] = this.size.map((pixels) => pixels * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const mark = ([x, y], size) => pen.fillRect(x - size / 2, y - size / 2, size, size);
    const stroke = (track, colour, width) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width });
      pen.beginPath();
      for (const place of this.pathOf(track)) pen.lineTo(...place);
      pen.stroke();
    };
    this.drawGrid(pen);
    pen.fillStyle = colours.hit;
    for (const hit of byId("show-hits").checked ? shown.hits : []) {
      mark(this.toScreen(this.project(hit, hit[1] < 0 ? -1 : 1)), Math.min(4, Math.sqrt(this.zoom)));
    }
    for (const track of visibleTracks()) stroke(track, isFake(track) ? colours.fake : colours.track, Math.min(1, 0.4 * this.zoom));
    pen.fillStyle = colours.vertex;
    for (const z of shown.vertices) mark(this.toScreen(this.project([shown.beam[0], shown.beam[1], z], 1)), 6);
    if (chosen === null) return;
    stroke(chosen, colours.chosen, 2);
    pen.fillStyle = colours.chosen;
    for (const place of this.pathOf(chosen).slice(-chosen.hits.length)) mark(place, 6);
  }
}

const views = [new View("front", ([x, y]) => [x, y]), new View("side", ([x, y, z], side) => [z, side * Math.hypot(x, y)])];

function redraw() {
  byId("counts").textContent = stored.length === 0 ? "The job gave this page no event." :
    `Run ${shown.run}, event ${shown.id}: ${shown.hits.length} hits, ${visibleTracks().length} of ${shown.tracks.length} tracks, ${shown.vertices.length} vertices`;
  for (const view of views) view.draw();
}

function valuesOf(track) {
  const rounded = (value) => Number((value ?? NaN).toPrecision(5));
  const fitted = (value, index) => `${rounded(value)} ± ${Number((track.errors[index] ?? NaN).toPrecision(2))}`;
  const rows = [["Track", track.row], ["pT, GeV", rounded(track.pt)], ["η", rounded(track.eta)], ["φ", fitted(track.phi, 0)],
    ["tip, cm", fitted(track.tip, 1)], ["q/pT, 1/GeV", fitted(track.qOverPt, 2)], ["cot θ", fitted(track.cotTheta, 3)],
    ["zip, cm", fitted(track.zip, 4)], ["χ²", rounded(track.chi2)], ["Hits", track.hits.join(", ")]];
  if ("vertex" in track) rows.push(["Vertex", track.vertex < 0 ? "none" : `${track.vertex}, at ${shown.vertices[track.vertex]} cm`]);
  if ("particle" in track) rows.push(["Particle", track.particle?.row ?? "none: a fake"]);
  if (track.particle) {
    rows.push(["True pT", rounded(track.particle.pt)], ["True η", rounded(track.particle.eta)], ["True φ", rounded(track.particle.phi)]);
  }
  return rows;
}

function choose(track) {
  chosen = track;
  byId("values").replaceChildren();
  for (const [name, value] of track ? valuesOf(track) : []) {
    const row = byId("values").insertRow();
    row.appendChild(document.createElement("th")).textContent = name;
    row.insertCell().textContent = value;
  }
  redraw();
}

function showEvent() {
  if (stored.length > 0) shown = JSON.parse(stored[byId("event").selectedIndex].textContent);
  const entries = shown.tracks.some((track) => "particle" in track) ? ["hit", "track", "fake", "vertex"] : ["hit", "track", "vertex"];
  byId("legend").replaceChildren(...entries.map((name) =>
    Object.assign(document.createElement("span"), { textContent: `■\u00a0${name} `, style: `color: ${colours[name]}` })));
  for (const view of views) view.fit();
  choose(null);
}

for (const element of stored) byId("event").add(new Option(element.dataset.event));
byId("event").onchange = showEvent;
byId("least-pt").oninput = byId("show-hits").onchange = window.onresize = redraw;
showEvent();
)js";

}  // namespace

std::string displayPage(const ShownEvents& events) {
  std::string page = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="penstock-report-version" content="{}">
<title>{}</title>
{})",
                                 Report::formatVersion, displayTitle, layout);
  for (const auto& [number, json] : events) page += fmt::format("{}{}\">{}{}", eventStart, number, json, eventEnd);
  return page + fmt::format("\n<script>{}</script>\n</body>\n</html>\n", script);
}

ShownEvents eventsOfPage(std::string_view page) {
  ShownEvents events;
  for (std::size_t at = page.find(eventStart); at != std::string_view::npos; at = page.find(eventStart, at)) {
    const std::size_t number = at + eventStart.size();
    const std::size_t json = page.find('>', number) + 1;
    at = page.find(eventEnd, json);
    events.emplace(std::stoull(std::string(page.substr(number, json - number))), page.substr(json, at - json));
  }
  return events;
}

}  // namespace penstock::tracking::display
