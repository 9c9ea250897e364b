"""List, read and write files. A crash never leaves half of one in place."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earmark.written import replacing


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder, less hidden ones and what archivers leave behind."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        shown = [name for name in folders if name[0] != "." and name != "__MACOSX"]
        folders[:] = [name for name in shown if not _loops_back(Path(parent, name))]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(found, key=lambda path: path.parts)  # Windows would ignore case


def _loops_back(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.absolute().parents))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_arrays(path: Path, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with replacing(path) as draft, draft.open("wb") as file:
        save(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)
