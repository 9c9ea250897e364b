"""What directory names say about a file: its split, its scene and its location."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.audio.names import printable
from earmark.corpus.columns import SIDE_OF_SPLIT
from earmark.corpus.folds import MIN_LOCATIONS
from earmark.corpus.listing import Row
from earmark.corpus.tables import clean
from earmark.errors import CorpusError, some

FOLD = re.compile(r"fold[ _-]?\d{1,9}", re.IGNORECASE)
SPLIT = re.compile("|".join([FOLD.pattern, *SIDE_OF_SPLIT]), re.IGNORECASE)

Chain = list[str]  # the names of the directories above a file, from the top down


@dataclass(frozen=True)
class DirectoryResult:
    rows: list[Row]
    rules: list[str]
    location_rule: str | None  # if the locations come from directories


def list_chains(paths: Sequence[Path], top: Path) -> list[Chain]:
    parents = [path.parent for path in paths]
    chains = {
        parent: [clean(printable(name)) for name in parent.relative_to(top).parts]
        for parent in set(parents)
    }
    return [chains[parent] for parent in parents]


def find_scene_directories(
    folder: Path, paths: Sequence[Path], known_scenes: Collection[str], *, is_evaluation: bool
) -> tuple[list[str], list[Chain]]:
    """Return each file's scene and chain in a tree of the form [split/]scene/[location/]file.

    With `known_scenes`, `folder` may be any part of such a tree.
    """
    top = Path(os.path.commonpath({path.parent for path in paths}))
    if not is_evaluation:
        top = _find_directory_above_scenes(top, folder, paths, known_scenes)
    chains = list_chains(paths, top)
    depth = int(not is_evaluation and _has_split_directories(top, chains))
    return [chain[depth] if len(chain) > depth else "" for chain in chains], chains


def apply_directories(
    rows: Sequence[Row],
    chains: Sequence[Chain],
    *,
    known_scenes: Collection[str],
    uses_folds: bool,
    uses_locations: bool,
    allows_few_locations: bool,
) -> DirectoryResult:
    """Give rows the folds and the locations that their directories name, if they have none."""
    rows = list(rows)
    rules = []
    depth = _find_split_depth(rows, chains)
    if depth is not None:
        splits = [chain[depth] for chain in chains]
        chains = [chain[:depth] + chain[depth + 1 :] for chain in chains]
        if uses_folds and not any(row.fold for row in rows):
            folds = [SIDE_OF_SPLIT.get(split.casefold(), split) for split in splits]
            rows = [replace(row, fold=fold) for row, fold in zip(rows, folds, strict=True)]
            rules.append(_describe_splits(sorted(set(splits)), folds))
    if not uses_locations or any(row.location for row in rows):
        return DirectoryResult(rows, rules, None)

    scenes = {*known_scenes, *(row.scene for row in rows)}
    rule = "the subfolders of each scene"
    locations = _get_scene_subdirectories(chains, scenes, allows_few_locations)
    if not any(locations):
        rule = "the directories"
        chains = [[name for name in chain if name not in scenes] for chain in chains]
        locations = _get_site_directories(rows, chains)
    if not any(locations):
        return DirectoryResult(rows, rules, None)
    rows = [replace(row, location=name) for row, name in zip(rows, locations, strict=True)]
    return DirectoryResult(rows, rules, rule)


def _find_directory_above_scenes(
    top: Path, folder: Path, paths: Sequence[Path], known_scenes: Collection[str]
) -> Path:
    """`top` holds all the audio. It wraps the scenes' directories, unless it is in one scene."""
    chains = {parent.relative_to(top).parts for parent in {path.parent for path in paths}}
    if any(clean(name) in known_scenes for chain in chains for name in chain[:1]):
        return top
    for directory in (top, *top.parents):
        if directory.is_relative_to(folder) and clean(directory.name) in known_scenes:
            return directory.parent
    are_locations = bool(known_scenes) and len(chains) >= MIN_LOCATIONS
    are_locations = are_locations and max(map(len, chains)) == 1
    return top.parent if top != folder and (chains == {()} or are_locations) else top


def _has_split_directories(top: Path, chains: Collection[Chain]) -> bool:
    """Return whether the top directories are splits. One alone is not: `train` is a DCASE scene."""
    names = sorted({chain[0] for chain in chains if chain})
    splits = [name for name in names if SPLIT.fullmatch(name)]
    if len(splits) < 2:
        return False
    if splits != names and not any(len(c) > 1 and c[0] in splits for c in chains):
        return False
    if splits == names and all(len(chain) > 1 for chain in chains):
        return True
    raise CorpusError(
        f"{top} holds the splits {some(splits)}, but not every file is in a scene's directory "
        "below one. Give one split's folder as the SOURCE and another as --eval."
    )


def _find_split_depth(rows: Sequence[Row], chains: Sequence[Chain]) -> int | None:
    """Return the depth at which every directory is a split, and there are two or more."""
    for depth in range(min(map(len, chains))):
        names = {chain[depth] for chain in chains}
        are_scenes = all(row.scene == chain[depth] for row, chain in zip(rows, chains, strict=True))
        if len(names) > 1 and all(map(SPLIT.fullmatch, names)) and not are_scenes:
            return depth
    return None


def _describe_splits(splits: Sequence[str], folds: Collection[str]) -> str:
    if set(folds) == {"train"}:
        return f"None of the directories {some(splits)} is a test set, so they are pooled."
    return f"The folds come from the directories {some(splits)}."


def _get_scene_subdirectories(
    chains: Sequence[Chain], scenes: Collection[str], allows_few_locations: bool
) -> list[str]:
    """Return `scene/subdirectory` for each file, where the scene has enough of them for folds."""
    pairs = []
    subdirectories = defaultdict(set)
    for chain in chains:
        depth = next((index for index, name in enumerate(chain) if name in scenes), len(chain))
        scene, subdirectory = [*chain[depth:], "", ""][:2]
        if SPLIT.fullmatch(subdirectory):
            subdirectory = ""
        pairs.append((scene, subdirectory))
        subdirectories[scene].add(subdirectory)
    min_count = 1 if allows_few_locations else MIN_LOCATIONS
    usable = {scene for scene, names in subdirectories.items() if len(names - {""}) >= min_count}
    return [f"{scene}/{name}" if name and scene in usable else "" for scene, name in pairs]


def _get_site_directories(rows: Sequence[Row], chains: Sequence[Chain]) -> list[str]:
    """Return each file's directory at the first depth that gives every scene enough locations."""
    for depth in range(min(map(len, chains))):
        sites_by_scene = defaultdict(set)
        for row, chain in zip(rows, chains, strict=True):
            sites_by_scene[row.scene].add(chain[depth])
        if min(map(len, sites_by_scene.values())) >= MIN_LOCATIONS:
            return [chain[depth] for chain in chains]
    return []
