"""From a study's design, under what a user asks for, to the settings that it runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rcgdm.errors import InputError
from sims.lab.settings import Setting
from sims.schema import PARTS
from sims.studies.study import Design, Study
from sims.sweeps.compose import Composer
from sims.sweeps.keywords import Request
from sims.sweeps.live import describe
from sims.sweeps.overrides import grid, key_of, value_of

METHODS = ("reward", "score", "sampler")  # several choices of one of these, or of its options, are compared


@dataclass(frozen=True)
class Cell:
    """One setting of a study, with what it was composed from."""

    setting: Setting
    values: dict[str, Any]
    overrides: list[str]
    labels: dict[str, Any]  # the columns that its rows gain: the path, and the method

    def changed(self, compose: Composer, changes: Mapping[str, Any]) -> Setting:
        """The setting with these changes. All else keeps its value, whether it was given or derived."""
        keys = set(map(key_of, changes))
        values = {key: value for key, value in self.values.items() if key_of(key) not in keys}
        values["derive"] = {key: text for key, text in values["derive"].items() if key_of(key) not in keys}
        overrides = [line for line in self.overrides if key_of(line).removeprefix("derive.") not in keys]
        return next(s for s in compose.settings(values | dict(changes), overrides) if s.a == self.setting.a)


def method_keys(study: Study, profile: str, request: Request) -> list[str]:
    """The user's axes that name methods. Any other axis gives new values to one of the study's own."""
    swept = {key for design in study.designs(profile).values() for key in design.sweep}
    keys = []
    for key in request.axes:
        if key in METHODS or (key not in swept and key_of(key).partition(".")[0] in METHODS):
            keys.append(key)
        elif key not in swept:
            raise InputError(f"The study {study.address} does not sweep {key}, so give it one value.")
    return keys


def cells_of(study: Study, compose: Composer, profile: str, request: Request) -> list[Cell]:
    cells = []
    for method in grid({key: request.axes[key] for key in method_keys(study, profile, request)}):
        names = {key_of(key): name_of(choice) for key, choice in method.items()}
        for path, design in study.designs(profile).items():
            labels = names | ({"path": path} if study.paths else {})
            for values, overrides in _points(study, design, compose, request, method):
                settings = compose.settings(values, overrides, [*method, *design.sweep])
                cells += [Cell(setting, values, overrides, labels) for setting in settings]
    return cells


def name_of(choice: Any) -> Any:
    """A value as a table shows it, also if it is a live object."""
    return choice if isinstance(choice, str | int | float | None) else describe(choice)


def _points(
    study: Study, design: Design, compose: Composer, request: Request, method: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """The values and the overrides at each point of one design's grid."""
    given = {key_of(line): value_of(line) for line in request.plain.values()} | request.values | method
    # A user's measures join the study's, whose claims need them.
    measures = [*_as_list(design.settings.get("measures")), *_as_list(given.pop("measures", None))]
    design = design.without(_displaced(study, design, given, compose))
    axes = {key: request.axes.get(key, values) for key, values in design.axes.items()}
    for key, values in axes.items():
        if not values:
            raise InputError(f"The study {study.address} sweeps {key} over no values.")
    fixed = design.settings | request.values | method | {"derive": design.derive}
    if measures:
        fixed["measures"] = [measure for k, measure in enumerate(measures) if measure not in measures[:k]]
    if "a" in axes:
        fixed["a"] = axes.pop("a")  # targets share a model, unless a formula depends on the target
    overrides = [line for line in request.plain.values() if key_of(line) != "measures"]
    for point in grid(axes):
        yield fixed | point, overrides


def _displaced(study: Study, design: Design, given: dict[str, Any], compose: Composer) -> set[str]:
    """The design's keys that give way to the user's, and its options that the user's parts do not have."""
    keys = {key_of(key).removeprefix("derive.") for key in given}
    displaced = {key for key in design.keys if key_of(key) in keys}
    options = {key for key in design.keys - displaced if "." in key and key_of(key).split(".")[0] in PARTS}
    theirs = {group: given[group] for group in PARTS if given.get(group) is not None}
    if not options or not theirs:
        return displaced
    own = design.settings | {key: values[0] for key, values in design.axes.items() if values}
    own = {key: value for key, value in own.items() if compose.is_group(key)}
    before, after = (compose.settings(choices)[0].columns for choices in (own, own | theirs))
    for key in sorted(options):
        option, group = key_of(key), key_of(key).split(".")[0]
        if before[group] == after[group] or any(
            f"{option}.".startswith(f"{name}.") for name in after if "." in name
        ):
            continue
        if key in design.sweep:
            name = option.partition(".")[2]
            raise InputError(
                f"The study {study.address} sweeps {option}, so the {group} needs an option {name}."
            )
        displaced.add(key)
    return displaced


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
