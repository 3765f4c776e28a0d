"""What `save_models=true` adds. As a measure, it is made for the rows that lack it, and for no others."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import torch

from rcgdm.files import write_atomically
from sims.lab.trial import Trial


@dataclass(frozen=True)
class SavedModels:
    """The column `model` names the folder in `out` that has each network's weights and loss curve."""

    out: str
    columns = ("model", "model_note")

    def __call__(self, trial: Trial) -> dict[str, list[str]]:
        [replicate], files, score = trial.streams.replicates, dict[str, bytes](), trial.model.score
        reward = getattr(trial.model.reward, "reward", trial.model.reward)  # preferences centre it
        networks = {
            "score": getattr(score, "conditional", [getattr(score, "network", None)])[0],
            "unconditional_score": next(iter(getattr(score, "unconditional_copies", [])), None),
            "reward": getattr(reward, "network", None),
        }
        for name, network in networks.items():
            if isinstance(network, torch.nn.Module):
                torch.save(network.state_dict(), weights := io.BytesIO())
                rows = (f"{k},{loss:.7g}\n" for k, loss in enumerate(getattr(network, "loss_curve", ()), 1))
                files[f"{name}.pt"] = weights.getvalue()
                files[f"{name}_loss.csv"] = "".join(["step,loss\n", *rows]).encode()
        if not files:
            return {"model": [""], "model_note": ["This setting trains no network."]}
        # The name follows from the content, so other code's weights are never replaced.
        digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
        folder = f"models/{trial.setting.id}-{replicate}-{digest}"
        for name, content in files.items():
            if not (path := Path(self.out, folder, name)).exists():
                write_atomically(path, content)
        return {"model": [folder], "model_note": [""]}
