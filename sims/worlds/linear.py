"""The linear world."""

from typing import ClassVar

import numpy as np

from rcgdm.data import LinearReward
from rcgdm.options import Options
from rcgdm.streams import Streams
from sims.worlds.latents import Latent


class Linear(Options):
    """g*(z) = β*ᵀz, with β* uniform on the unit sphere."""

    linear: ClassVar[bool] = True

    def draw(self, d: int, latent: Latent, streams: Streams) -> LinearReward:
        beta = streams.normal("beta", d)
        return LinearReward(beta / np.linalg.norm(beta, axis=1, keepdims=True))
