"""A setting's parts, built and asked whether they can run together, and what that would take."""

import math
from functools import cached_property
from typing import Any

from rcgdm.arrays import Array
from rcgdm.backward import Backward
from rcgdm.declarations import Problem, Traits
from rcgdm.errors import InputError
from rcgdm.process import Process
from rcgdm.steering import Condition
from sims.lab.building import build
from sims.lab.settings import Setting
from sims.truths.resolution import Resolution, nodes_on
from sims.worlds.latents import GaussianLatent
from sims.worlds.supports import Support

METHODS = {  # a part needs one of these
    "support": ("embed", "project"),
    "process": ("m",),
    "steer": ("sample",),
    "latent": ("draw",),
    "world": ("draw",),
    "reward": ("fit",),
    "score": ("fit", "from_truth"),
    "sampler": ("sample", "schedule"),
}
MAX_NUMBERS = 2**28  # in one array of one replicate: 2 GB
OPERATIONS_A_SECOND = 2e10  # of one core, roughly. Only the ratios between jobs matter


class Parts:
    """Raises InputError if the setting cannot run. What parts may declare is in `rcgdm.declarations`."""

    def __init__(self, setting: Setting) -> None:
        self.setting = s = setting
        self.by_group = {group: self._build(group) for group in METHODS}
        self.traits = {group: Traits.of(part) for group, part in self.by_group.items()}
        shape, noising, self.steer, latent, *others = self.by_group.values()
        self.world, self.reward, self.score, self.sampler = others
        self.support, self.process = Support(shape, s.d, latent), Process(s.t0, s.T, noising)
        self.nu = s.nu if s.conditioned else math.inf  # the width of P_a, which is then the data's own law
        self.steers = not isinstance(self.steer, Condition)
        self._refuse_sizes()
        self._refuse_obstacles()
        self._refuse_large_arrays()

    def _build(self, group: str) -> Any:
        chosen = getattr(self.setting, group)
        part = build(group, chosen)
        if not (any(hasattr(part, method) for method in METHODS[group]) or isinstance(part, Condition)):
            raise InputError(f"{group}={chosen.name} needs a method called {METHODS[group][0]}.")
        return part

    @cached_property
    def resolution(self) -> Resolution | None:
        """The setting's grids, if it fits on them."""
        s, law = self.setting, self.support.law
        if self.nodes:  # these hold P_a, so a grid has only the noise to resolve
            return Resolution.of(law, self.support.rank, self.process, math.inf, 1, linear=False)
        if s.ambient or self.support.curved:
            return None
        return Resolution.of(law, s.d, self.process, self.nu, s.pool, self.traits["world"].linear)

    @cached_property
    def nodes(self) -> tuple[Array, Array] | None:
        """The points and masses that are a curved support's truth, if it fits on them."""
        return nodes_on(self.support, self.process, self.nu, self.setting.pool)

    @property
    def counted(self) -> bool:
        """Whether the unlabelled data reach the score as counts at the truth's nodes."""
        return self.traits["score"].uses_counts and self._has_nodes

    @property
    def jointly_gaussian(self) -> bool:
        return self.traits["reward"].linear and isinstance(self.support.law, GaussianLatent)

    @property
    def closed_form(self) -> bool:
        """Whether the truth has one. Counts are compared with the grid that they were drawn on."""
        return self.jointly_gaussian and self.traits["world"].linear and not self.counted

    @property
    def device(self) -> str:
        """Where the networks run, if there are any."""
        devices = (self.traits[group].device for group in ("score", "reward"))
        return next((device for device in devices if device and device != "cpu"), "cpu")

    @cached_property
    def problem(self) -> Problem:
        s = self.setting
        return Problem(
            d=self.support.rank,
            D=s.D,
            n1=s.n1,
            n2=s.n2,
            nu=math.inf if self.steers else self.nu,
            samples=s.samples,
            preferences=s.labels == "preference",
            process=self.process,
            guidance=s.guidance,
            closed_form=self.closed_form,
            on_subspace=not s.ambient,
            solvable=self.traits["score"].solvable,
        )

    @cached_property
    def rows(self) -> dict[str, int]:
        """The sizes that one replicate holds in memory, as rows of D numbers."""
        s, reward, score = self.setting, self.traits["reward"], self.traits["score"]
        preferences = s.labels == "preference"
        # Moments come without rows only if the data are jointly Gaussian.
        needs_moments = score.uses_moments or s.correct or preferences
        is_affine = not self.steers and self._backward.record is not None
        needed = {
            "n1": (score.uses_rows and not self.counted) or (needs_moments and not self.jointly_gaussian),
            "n2": reward.uses_rows
            or preferences
            or not (self.jointly_gaussian and self.traits["world"].linear),
            "pool": not self.closed_form and not self._has_nodes,
            "samples": score.uses_rows or s.details or not (self.closed_form and is_affine),
        }
        return {name: getattr(s, name) for name, is_needed in needed.items() if is_needed}

    @property
    def alone(self) -> bool:
        """Whether replicates should run one at a time. Steering sees one, and a loss curve is one's."""
        return self.steers or self.setting.save_models

    @property
    def cheap(self) -> bool:
        """Whether it runs on moments alone, in well under a millisecond a replicate."""
        return not self.rows

    @cached_property
    def memory(self) -> int:
        """About how many bytes one replicate takes, besides those on a GPU."""
        s = self.setting
        data = 8 * s.D * (3 * sum(self.rows.values()) + 8 * (s.D if s.ambient else s.d))
        return data + 8 * (s.D + 24) * self._nodes + 24 * self._workspace + self._declared_memory(gpu=False)

    @cached_property
    def gpu_memory(self) -> int:
        """About how many bytes one replicate takes on a GPU."""
        return self._declared_memory(gpu=True)

    def _declared_memory(self, gpu: bool) -> int:
        return sum(
            part.memory(self.problem)
            for group, part in self.by_group.items()
            if hasattr(part, "memory") and str(self.traits[group].device).startswith("cuda") == gpu
        )

    @cached_property
    def cost(self) -> float:
        """About how many seconds one replicate takes."""
        s = self.setting
        data = 40 * s.D * (sum(self.rows.values()) * s.d + 50 * s.d**2) + 5e4 * self._nodes
        declared = [p.operations(self.problem) for p in self.by_group.values() if hasattr(p, "operations")]
        return (data + sum(declared)) / OPERATIONS_A_SECOND

    @cached_property
    def _backward(self) -> Backward:
        return Backward(self.sampler, self.process, self.setting.guidance, self.setting.denoise)

    @property
    def _has_nodes(self) -> bool:
        return bool(self.nodes or self.resolution)

    @property
    def _nodes(self) -> int:
        on_grid = self.resolution.size if self.resolution and not self.closed_form else 0
        return on_grid + (len(self.nodes[0]) if self.nodes else 0)

    @property
    def _workspace(self) -> int:
        if hasattr(self.reward, "workspace"):
            return self.reward.workspace(self.setting.n2, self.support.rank, self.problem.preferences)
        return 0

    def _refuse_sizes(self) -> None:
        s = self.setting
        self.process.check()
        for group, part in self.by_group.items():
            if hasattr(part, "check") and not isinstance(part, Process):
                part.check(s.d if group in ("support", "latent") else self.support.rank, s.D)
            if group == "latent" and self.support.curved:  # the later parts are told its rank
                self.support.check(s.support.name, s.D)

    def _refuse_obstacles(self) -> None:
        s = self.setting
        if self.support.curved and (s.coverage != 1 or s.ambient):
            raise InputError("Designs stay on a curved support, so it needs coverage=1 and ambient=0.")
        if not s.conditioned and (self.steers or s.guidance or s.correct):
            raise InputError("With a=null there is no target, so leave steer, guidance and correct out.")
        if self.steers and (s.guidance or s.correct or s.denoise or self._backward.exact):
            raise InputError("Steering cannot run with guidance, correct, denoise or sampler=exact.")
        if self.traits["reward"].accepts not in (None, s.labels):
            raise InputError(f"reward={s.reward.name} cannot learn from labels={s.labels}.")
        if s.ambient and not (self.closed_form and s.labels == "real"):
            raise InputError(
                "Ambient noise needs world=linear, latent=gaussian, labels=real and reward=ridge."
            )
        for part in self.by_group.values():
            if hasattr(part, "obstacle") and (obstacle := part.obstacle(self.problem)):
                raise InputError(obstacle)
        self._backward.check()
        if s.device.startswith("cuda"):
            from rcgdm.networks import has_usable_gpu

            if not has_usable_gpu(s.device):
                raise InputError(f"device={s.device} was asked for, but torch finds no GPU there to run on.")

    def _refuse_large_arrays(self) -> None:
        s = self.setting
        if self._workspace > MAX_NUMBERS:
            raise InputError(f"reward={s.reward.name} would need an array of over 2 GB: lower n2.")
        for name, size in self.rows.items():
            if size * s.D > MAX_NUMBERS:
                limit = f"{name} is limited to {MAX_NUMBERS // s.D:,} at D={s.D}"
                would_count = self.traits["score"].uses_counts and not self.counted
                hint = " Counts need d ≤ 3, and a t0 and nu that fit a grid." if would_count else ""
                raise InputError(f"This run holds its rows in memory, so {limit}.{hint}")
