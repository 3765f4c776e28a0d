"""The paper's encoder-decoder network: s(x, y, t) = (V ψ(Vᵀx, y, t) − x) / h(t)."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn

from rcgdm.arrays import Array, orthonormalise
from rcgdm.networks import MLP, array, tensor
from rcgdm.scores.neural import CONDITIONS, Denoiser, ScoreMatching
from rcgdm.streams import Streams


class EncoderDecoder(Denoiser):
    def __init__(self, D: int, d: int, hidden: list[int], streams: Streams) -> None:
        super().__init__()
        self.scale = math.sqrt(D) / 2  # stored at this scale, V turns equally fast for every D
        self.basis = nn.Parameter(tensor(orthonormalise(streams.normal("V", D, d))) * self.scale)
        self.psi = MLP([d + CONDITIONS, *hidden, d], streams)

    @property
    def subspace(self) -> Array:
        return orthonormalise(array(self.basis))

    def encoder(self) -> Tensor:
        """V, after a Newton–Schulz step to the nearest orthonormal matrix. Its gradient only turns V."""
        V = self.basis / self.scale
        return torch.baddbmm(V, V, V.mT @ V, beta=1.5, alpha=-0.5)

    def correction(self, x: Tensor, given: Tensor) -> Tensor:
        return self.psi(torch.cat([x, given], dim=-1))

    def forward(self, x: Tensor, given: Tensor) -> Tensor:
        V = self.encoder()
        return super().forward(x @ V, given) @ V.mT

    def loss(self, clean: Tensor, noise: Tensor, given: Tensor) -> Tensor:
        with torch.no_grad():
            self.basis.copy_(self.encoder() * self.scale)  # undo the last step's drift from VᵀV = I
        return super().loss(clean, noise, given)


class SubspaceNetwork(ScoreMatching):
    """V starts at random, and is trained together with the ReLU network ψ."""

    width: int = Field(128, ge=1, le=4096)
    depth: int = Field(2, ge=1, le=16)

    def build(self, D: int, d: int, streams: Streams) -> Denoiser:
        return EncoderDecoder(D, d, [self.width] * self.depth, streams)
