"""What a job has done."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import Any


class Summary:
    """`record` is all of it, as `penstock run --summary` writes it."""

    def __init__(self, record: str, text: str) -> None:
        self.record: dict[str, Any] = json.loads(record)
        self._text = text

    @property
    def events(self) -> int:
        return int(self.record["events"])

    @property
    def events_per_second(self) -> float:
        return float(self.record["events_per_second"])

    @property
    def skipped(self) -> list[dict[str, Any]]:
        """The events that on_error = "skip" left out, each with its number, module and cause."""
        return list(self.record["skipped"])

    @property
    def results(self) -> dict[str, dict[str, Any]]:
        """By label and name. A count is an int, a measurement a (value, error), and anything else text."""
        return {module["label"]: module["results"]
                | {name: count["value"] for name, count in module["counts"].items()}
                | {name: (one["value"], one["error"]) for name, one in module["measurements"].items()}
                for module in self.record["modules"] if module["results"]}

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        paths = (Path(text) for module in self.record["modules"] for text in module["results"].values()
                 if text.endswith(".html"))
        pages = (path.read_text(errors="replace") for path in paths if path.is_file())
        frames = (f'<iframe sandbox="allow-scripts" width="100%" height="600" srcdoc="{html.escape(page)}"></iframe>'
                  for page in pages)
        return f"<pre>{html.escape(self._text)}</pre>{''.join(frames)}"
