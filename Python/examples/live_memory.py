"""Pipes small raw events, one in a hundred damaged, into a job that stores them, and prints its memory as it goes.

    python live_memory.py [EVENTS]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

JOB = """
process = {on_error = "skip", batch = 64, quiet = true}
source = {type = "PixelFrdFiles", path = "/dev/stdin"}
outputs.file = {type = "Hdf5Output", keep = "source.header", roll = "block"}
"""
BLOCKS = 100
in_block = (int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000) // BLOCKS

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "job.toml").write_text(JOB)
    with subprocess.Popen([sys.executable, "-m", "penstock", "run", "job.toml"], cwd=folder, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as job:
        assert job.stdin is not None
        for block in range(BLOCKS):
            # Version, run, block, event, bytes of payload, checksum.
            headers = np.tile(np.array([6, 1, block, 0, 0, 0], "<u4"), (in_block, 1))
            headers[:, 3] = np.arange(block * in_block, (block + 1) * in_block)
            headers[::100, 5] = 1
            job.stdin.write(headers.tobytes())
            if (block + 1) % 10 == 0:
                resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())[0]
                print(f"{(block + 1) * in_block} events: {int(resident) / 1024:.1f} MiB")
    sys.exit(job.returncode)
