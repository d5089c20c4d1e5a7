"""Times a loop over selected tracks and vertices beside the same job with a Count output.

    python compare_rates.py [SECONDS]
"""

import statistics
import sys

import penstock

KEPT = ["loose", "vertices"]
seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 3.0
job = penstock.Job.load(penstock.shipped("pixel-loose.toml"), {"process.events": -1, "process.seconds": seconds})


def rate_of_loop() -> float:
    batches = job.with_settings({"outputs.counts": None}).batches(KEPT)
    rows = sum(len(batch["loose"]["pt"]) + len(batch["vertices"]["z"]) for batch in batches)
    assert rows > 0 and batches.summary is not None
    return batches.summary.events_per_second


pairs = [(job.with_settings({"outputs.counts.keep": KEPT}).run().events_per_second, rate_of_loop()) for _ in range(3)]
for counted, looped in pairs:
    print(f"Count: {counted:.0f} events/s; the loop: {looped:.0f}")
print(f"The loop keeps {statistics.median(looped / counted for counted, looped in pairs):.0%} of the rate.")
