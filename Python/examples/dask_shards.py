"""Maps a job's shards over Dask's workers, and adds up a pT spectrum.

For a cluster, give Client a dask_jobqueue.SLURMCluster whose workers have Penstock and can see the job's files.
"""

from typing import Any

import numpy as np
import penstock
from distributed import Client

EDGES = np.geomspace(0.5, 50, 11)


def spectrum(job: penstock.Job) -> Any:
    return sum(np.histogram(batch["loose"]["pt"], EDGES)[0] for batch in job.batches("loose"))


if __name__ == "__main__":
    job = penstock.Job.load(penstock.shipped("pixel-loose.toml"),
                            {"process.events": 8, "source.pool": 0, "source.pileup": 10})
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        counts = sum(client.gather(client.map(spectrum, job.shards(4))))
    print(counts)
