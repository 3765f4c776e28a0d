"""Finding the packs and their studies, ours and a user's, and choosing among them."""

import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from rcgdm.errors import InputError
from sims.lab.settings import complaint
from sims.studies.study import LOOSE, LOOSE_TITLE, PAPER, Pack, Study

Model = TypeVar("Model", Pack, Study)

PACK_FILE = "pack.yaml"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Takes 1e2 for a number, as Hydra does. Hydra's own loader is slower, and parses `${` in any text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice, near line {node.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", EXPONENT_FORM, list("-+.0123456789"))


def all_studies(paths: Sequence[str] = ()) -> dict[str, Study]:
    """Every study, by its address. `paths` starts with the user's config folder, if there is one."""
    ours = _pack_folders(Path(str(files("sims.conf")), "study"))
    studies = [study for folder in ours for study in _pack_studies(folder)]
    for root in (Path(path, "study") for path in paths[:1]):
        for folder in _pack_folders(root):
            if folder.name in (LOOSE, *(taken.name for taken in ours)):
                raise InputError(f"The pack {folder} has the name of one of rcgdm's own: rename its folder.")
            studies += _pack_studies(folder)
        loose, taken = Pack(name=LOOSE, title=LOOSE_TITLE), {study.address for study in studies}
        for path in _yaml_files(root):
            studies.append(_load(Study, path, name=path.stem, pack=loose, replaces_ours=path.stem in taken))
    chosen = {study.address: study for study in studies}.values()
    return {own.address: own for study in chosen for own in study.with_controls()}


def select(
    words: Sequence[str], studies: dict[str, Study], wanted: Callable[[Study], bool] = lambda study: True
) -> list[Study]:
    """The studies that the words name, or else the default packs' that have claims, with their controls.

    A study that is not `wanted` is left out, unless a word is its own name.
    """

    def is_named(study: Study) -> bool:
        return study.name in words or f"{study.pack.name}/{study.name}" in words

    def kept(found: list[Study]) -> list[Study]:
        return [study for study in found if wanted(study) or is_named(study)]

    chosen = kept([study for word in words for study in _matches(word, list(studies.values()))])
    if not words:
        chosen = kept([study for study in studies.values() if study.claims and study.pack.by_default])
    # A control that some study lists runs only with such a study, unless it was asked for by name or tag.
    listed = (other for study in studies.values() for other in _known_controls(study, studies))
    dependent = {other.address for other in listed if other and other.control}
    chosen = [s for s in chosen if s.address not in dependent or is_named(s) or {*s.tags} & {*words}]
    chosen += kept([control for study in chosen for control in controls_of(study, studies)])
    return list({study.address: study for study in chosen}.values())


def controls_of(study: Study, studies: dict[str, Study]) -> list[Study]:
    controls = []
    for name, control in zip(study.controls, _known_controls(study, studies), strict=True):
        if control is None:
            raise InputError(f"The study {study.address} names the control {name}, which does not exist.")
        controls.append(control)
    return controls


def _known_controls(study: Study, studies: dict[str, Study]) -> list[Study | None]:
    """A control is looked for in the study's own pack first."""
    return [studies.get(f"{study.pack.name}/{name}") or studies.get(name) for name in study.controls]


def _matches(word: str, studies: list[Study]) -> list[Study]:
    """By a study's name, a pack, a tag or a claim. Any of them may follow `PACK/`."""
    pack, _, name = word.partition("/")
    if within := [study for study in studies if study.pack.name == pack and name]:
        found = [study for study in within if _answers_to(study, name)]
    elif word == "all":
        found = studies
    else:
        found = [study for study in studies if _answers_to(study, word)]
        # Another paper's claim 10 is not what `verify 10` means.
        found = [study for study in found if study.pack.name in (PAPER, LOOSE)] or found
        found += [study for study in studies if study.pack.name == word and study.claims]
    if not found:
        raise InputError(f"There is no study called {word}: `rcgdm verify --list` names them.")
    return found


def _answers_to(study: Study, word: str) -> bool:
    claims = [] if study.control else [str(claim.claim) for claim in study.claims]
    return word in (study.name, "all", *study.tags, *claims)


def _pack_folders(root: Path) -> list[Path]:
    folders = [path for path in root.glob("[!._]*") if path.is_dir() and _yaml_files(path)]
    return sorted(folders, key=lambda folder: (folder.name != PAPER, folder.name))


def _pack_studies(folder: Path) -> list[Study]:
    pack = _load(Pack, folder / PACK_FILE, name=folder.name)
    paths = [path for path in _yaml_files(folder) if path.name != PACK_FILE]
    return [_load(Study, path, name=path.stem, pack=pack, replaces_ours=False) for path in paths]


def _yaml_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.yaml"))


def _load(model: type[Model], path: Path, **known: Any) -> Model:
    try:
        content = (yaml.load(path.read_bytes(), _Loader) if path.exists() else None) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(content, dict) or not all(isinstance(key, str) for key in content):
        raise InputError(f"{path} is not a YAML mapping.")
    try:
        return model(**content | known)
    except ValidationError as error:
        raise InputError(f"In {path}: {complaint(error)}") from None
