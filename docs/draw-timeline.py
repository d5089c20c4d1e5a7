#!/usr/bin/env python3
"""Draws the middle of a --trace file as an SVG picture, such as docs/timeline.svg."""

import argparse
import json
import sys
from html import escape
from typing import Any

Event = dict[str, Any]

WIDTH, LEFT, TOP, ROW = 1000, 96, 34, 17
COLOURS = ["#8c6d31", "#5e4fa2", "#009e73", "#cc79a7", "#0072b2", "#e69f00", "#56b4e9"]
FRAMEWORK, COPY, ARROW = "#8a8f98", "#222222", "#d55e00"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(events: list[Event], milliseconds: float) -> str:
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"])
    if not slices:
        sys.exit("error: the trace is empty")
    legend = {"(framework)": FRAMEWORK, "copy": COPY}
    for event in slices:
        legend.setdefault(event["args"]["module"], COLOURS[(len(legend) - 2) % len(COLOURS)])
    start: float = slices[-1]["ts"] / 2
    end = start + 1000 * milliseconds
    slices = [event for event in slices if event["ts"] < end and event["ts"] + event["dur"] > start]
    rows = sorted({(e["pid"], len(names[e["tid"]].split()[0]), names[e["tid"]], e["tid"]) for e in slices})
    top = {tid: TOP + ROW * index + (10 if pid > 1 else 0) for index, (pid, _, _, tid) in enumerate(rows)}
    bottom = max(top.values(), default=TOP) + ROW

    def x_of(time: float) -> float:
        return LEFT + (WIDTH - LEFT - 24) * (min(max(time, start), end) - start) / (end - start)

    parts = []
    for pid, _, name, tid in rows:
        parts.append(text(LEFT - 6, top[tid] + 11, ("GPU " if pid > 1 else "") + name, "end"))
        parts.append(box(LEFT, top[tid], x_of(end) - LEFT, ROW - 3, "#f3f4f6"))
    for event in slices:
        colour = legend["copy" if event["cat"] == "copy" else event["args"]["module"]]
        left = x_of(event["ts"])
        parts.append(box(left, top[event["tid"]], max(x_of(event["ts"] + event["dur"]) - left, 0.6), ROW - 3, colour))

    flows: dict[int, list[Event]] = {}
    for event in events:
        if event.get("cat") == "flow":
            flows.setdefault(event["id"], []).append(event)
    for flow in [flow for flow in flows.values() if flow[0]["ts"] > start and flow[-1]["ts"] < end][:1]:
        points = [(x_of(point["ts"]), top[point["tid"]] + 7) for point in flow]
        path = " ".join(f"{x:.1f},{y}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{ARROW}" stroke-width="1.5"/>')
        parts += [f'<circle cx="{x:.1f}" cy="{y}" r="3" fill="{ARROW}"/>' for x, y in points]
        legend["one batch's way"] = ARROW

    x: float = LEFT
    for key, colour in legend.items():
        parts += [box(x, 10, 11, 11, colour), text(x + 15, 20, key)]
        x += 30 + 6.4 * len(key)
    for tick in range(5):
        label = f"{milliseconds * tick / 4:g} ms"
        parts.append(text(x_of(start + (end - start) * tick / 4), bottom + 13, label, "middle"))
    size = f'viewBox="0 0 {WIDTH} {bottom + 22}" width="{WIDTH}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
                      box(0, 0, WIDTH, bottom + 22, "white"), *parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=argparse.FileType())
    parser.add_argument("--milliseconds", type=float, default=6, help="the time to show")
    arguments = parser.parse_args()
    if not arguments.milliseconds > 0:
        parser.error("--milliseconds must be positive")
    try:
        trace = json.load(arguments.trace)
    except ValueError as error:
        parser.error(f"{arguments.trace.name} is not JSON: {error}")
    if not isinstance(trace, dict) or trace.get("format") != 1 or "traceEvents" not in trace:
        parser.error(f"{arguments.trace.name} is not a trace of format 1; make one with `penstock run JOB --trace FILE`")
    print(draw(trace["traceEvents"], arguments.milliseconds))


main()
