"""The paper's encoder-decoder network: s(x, y, t) = (V ψ(Vᵀx, y, t) − x) / h(t)."""

import math
from typing import Self

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.linalg import vecdot
from torch.nn.functional import mse_loss

from rcgdm.arrays import Array, orthonormalise
from rcgdm.networks import array, tensor
from rcgdm.scores.dense import Dense
from rcgdm.scores.neural import Conditions, Denoiser, ScoreMatching
from rcgdm.streams import Streams


class EncoderDecoder(Denoiser):
    def __init__(self, D: int, d: int, hidden: list[int], streams: Streams) -> None:
        super().__init__()
        # Stored at this scale, V turns equally fast for every D, and never too far for `encoder` to mend.
        self.scale = math.sqrt(D * max(d, 16)) / 8
        self.basis = nn.Parameter(tensor(orthonormalise(streams.normal("V", D, d))) * self.scale)
        self.psi = Dense(d, hidden, streams)  # E[z | Vᵀx_t, y], which is the paper's ψ over m(t)

    def leading(self) -> list[Tensor]:
        return [self.basis]

    def subspace(self) -> Array:
        return orthonormalise(array(self.basis))

    def noise_columns(self, D: int) -> int:
        """The network sees only Vᵀε, which is standard normal whatever V is. So that is what is drawn."""
        return self.basis.shape[-1]

    def encoder(self) -> Tensor:
        """V, after a Newton–Schulz step to the nearest orthonormal matrix. Its gradient only turns V."""
        V = self.basis / self.scale
        return torch.baddbmm(V, V, V.mT @ V, beta=1.5, alpha=-0.5)

    def forward(self, x: Tensor, given: Conditions) -> Tensor:
        V = self.encoder()
        return self.psi(x @ V, given) @ V.mT

    def loss(self, clean: Tensor, noise: Tensor, given: Conditions) -> Tensor:
        m, sqrt_h = given.m, given.sqrt_h
        with torch.autocast(clean.device.type, enabled=False):  # the angle needs more digits than bfloat16's
            with torch.no_grad():
                self.basis.copy_(self.encoder() * self.scale)  # undo the last step's drift from VᵀV = I
            # The same loss, in d dimensions: what V misses of x adds (‖x‖² − ‖Vᵀx‖²)/h, with ‖x‖² constant.
            z = clean @ self.encoder()
            kept = (vecdot(z, z) / sqrt_h[..., 0] ** 2).sum()
        correction = self.psi.correction(torch.addcmul(m * z, sqrt_h, noise), given.features)
        perfect = torch.addcmul(sqrt_h * z, m, noise, value=-1)  # the correction that would give z back
        return mse_loss(correction, perfect, reduction="sum") - kept


class SubspaceNetwork(ScoreMatching):
    """V starts at random, and is trained together with the ReLU network ψ.

    Unless `width` is given it is 4·n1^(1/4), and at least 4d, so that the class grows with the data.
    """

    width: int | None = Field(None, ge=1, le=4096)
    depth: int = Field(2, ge=1, le=16)
    # Its error follows the number of examples seen, and larger batches get through them sooner.
    effort: PositiveFloat = 3.0
    batch: int = Field(512, ge=1, le=4096)
    rate: PositiveFloat = 0.015

    def build(self, D: int, d: int, streams: Streams) -> Denoiser:
        return EncoderDecoder(D, d, [self.width or 4 * d] * self.depth, streams)

    def sized_for(self, n: int, d: int) -> Self:
        return self.model_copy(update={"width": self.width or max(4 * d, 4 * math.ceil(n**0.25))})
