#!/usr/bin/env python3
"""Simulates and reconstructs one event in the CMS pixels, and draws it as a PNG picture, such as docs/event.png."""

import argparse
import io
from typing import Any

import numpy as np
import penstock
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

GROUND, INK, PILE_UP, HARD = "#0d1424", "#c9d1e0", "#3fb4e8", "#ffb42e"


def along_beam(points: Any, _: Any) -> Any:
    return points[:, :2]


def from_side(points: Any, sign: Any) -> Any:
    return np.column_stack([points[:, 2], np.copysign(np.hypot(points[:, 0], points[:, 1]), sign)])


def arc_through(points: Any) -> Any:
    """A smooth line through a track's points, which are x, y and z by row."""
    along = np.hypot(points[:, 0], points[:, 1])
    return np.polynomial.polynomial.polyval(np.linspace(0, along[-1], 16),
                                            np.polynomial.polynomial.polyfit(along, points, 2)).T


def draw(event: Any) -> Figure:
    hits = np.column_stack([event.hits[axis].to_numpy() for axis in "xyz"])
    hardest = np.argmax(event.vertices.sum_pt2.to_numpy())
    arcs: dict[bool, list[Any]] = {False: [], True: []}
    for track, vertex in zip(event.loose.to_list(), event.vertices_links.vertex.to_list()):
        start = [track["tip"] * np.sin(track["phi"]), -track["tip"] * np.cos(track["phi"]), track["zip"]]
        rows = [row for row in track["hits"] if 0 <= row < len(hits)]
        arcs[bool(vertex == hardest)].append(arc_through(np.vstack([start, hits[rows]])))

    figure = Figure((10, 3.6), facecolor=GROUND)
    for place, half_width, project, title in (((0.005, 0.08, 0.324, 0.9), 17, along_beam, "along the beam"),
                                              ((0.345, 0.08, 0.645, 0.9), 53.5, from_side, "radius against z")):
        view = figure.add_axes(place, xlim=(-half_width, half_width), ylim=(-17, 17))
        view.axis("off")
        for is_hard, colour, thickness, opacity in ((False, PILE_UP, 0.4, 0.6), (True, HARD, 0.6, 1)):
            view.add_collection(LineCollection([project(arc, arc[-1, 1]) for arc in arcs[is_hard]], colors=colour,
                                               linewidths=thickness, alpha=opacity))
        across, up = project(hits, hits[:, 1]).T
        view.scatter(across, up, s=0.8, color=INK, alpha=0.7, linewidths=0)
        view.set_title(title, color=INK, fontsize=8, y=-0.045, pad=0)
    view.scatter(event.vertices.z.to_numpy(), np.zeros(len(event.vertices)), s=5, color="white", linewidths=0, zorder=3)
    figure.text(0.985, 0.04, f"{len(hits):,} hits, {len(event.loose):,} tracks, {len(event.vertices)} vertices",
                color=INK, fontsize=8, ha="right")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="the file to write")
    parser.add_argument("--event", type=int, default=0, help="its number in the simulation")
    parser.add_argument("--pileup", type=float, default=30, help="the mean number of soft collisions")
    arguments = parser.parse_args()
    job = penstock.Job.load(penstock.shipped("pixel-loose.toml"), {
        "process": {"only_events": str(arguments.event), "warmup_seconds": 0},
        "source": {"pool": 0, "pileup": arguments.pileup}})
    full = io.BytesIO()
    draw(job.arrays(keep=["hits", "loose", "vertices", "vertices.links"], links=False)[0]).savefig(full, dpi=150)
    # A palette makes the file much smaller.
    picture = Image.open(full).convert("RGB").quantize(20, Image.Quantize.MAXCOVERAGE)
    picture.save(arguments.picture, "PNG", optimize=True)


main()
