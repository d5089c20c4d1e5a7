"""Scores each track with a PyTorch model, on the GPU and inside the job's chain.

The model's weights are random: put yours in its place. The same model on the CPU checks the scores.
"""

import copy
from typing import Any

import awkward as ak
import penstock
import torch

FEATURES = ("pt", "eta", "tip", "chi2")

torch.manual_seed(1)
model = torch.nn.Sequential(torch.nn.Linear(len(FEATURES), 32), torch.nn.Tanh(), torch.nn.Linear(32, 1),
                            torch.nn.Sigmoid()).requires_grad_(False)
model_on_gpu = copy.deepcopy(model).cuda()
torch.cuda.synchronize()


def score_event(tracks: penstock.Rows) -> dict[str, Any]:
    features = torch.stack([torch.tensor(tracks[name]) for name in FEATURES], dim=1)
    return {"value": model(features)[:, 0].numpy()}


def score_batch(out: penstock.DeviceRows, tracks: penstock.DeviceRows) -> None:
    with torch.cuda.stream(torch.cuda.ExternalStream(out.stream, out.device)):
        features = torch.stack([torch.from_dlpack(tracks[name]) for name in FEATURES], dim=1)
        torch.from_dlpack(out["value"]).copy_(model_on_gpu(features)[:, 0])


job = penstock.Job.load(penstock.shipped("pixel.toml"), {
    "process.events": 200,
    "modules.score": penstock.Module(score_event, gpu=score_batch, inputs={"tracks": "tracks"}, makes={"value": "float32"}),
})
on_gpu = job.with_settings({"process.backend": "cuda"}).arrays("score").score.value
on_cpu = job.with_settings({"modules.score.backend": "cpu"}).arrays("score").score.value
difference = ak.max(abs(on_gpu - on_cpu))
print(f"{ak.count(on_gpu)} tracks scored; the largest difference from the CPU is {difference:.1e}")
raise SystemExit(0 if difference < 1e-4 else 1)
