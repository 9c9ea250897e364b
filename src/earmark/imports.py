"""Find the source files that code imports, by reading it."""

import ast
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path


def closure(
    files: Iterable[Path], root: Path, follows: Callable[[Path], bool] = lambda _: True
) -> list[Path]:
    """These files, and all below `root` that they import, even inside a function."""
    found: set[Path] = set()
    waiting, asked = list(files), set[str]()
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            names = set(imported_names(file, root) if follows(file) else ()) - asked
            asked |= names
            waiting += [module for name in names for module in module_files(name, root)]
    return sorted(found)


def module_files(name: str, root: Path) -> list[Path]:
    """What importing a dotted name runs. Its last parts may be names within a module."""
    stems = accumulate(name.split("."), lambda stem, part: f"{stem}/{part}")
    files = (f"{root}/{stem}{end}" for stem in stems for end in ("/__init__.py", ".py"))
    return list(map(Path, filter(os.path.isfile, files)))


def imported_names(file: Path, root: Path) -> Iterator[str]:
    package = file.relative_to(root).parts[:-1]
    for level, name in _imports(file.read_bytes()):
        yield ".".join([*(package[: len(package) + 1 - level] if level else ()), name])


@cache
def _imports(source: bytes) -> list[tuple[int, str]]:
    try:
        nodes = list(ast.parse(source).body)
    except SyntaxError, ValueError:
        return []  # running it will say what is wrong
    found = []
    for node in nodes:  # imports are statements, so expressions need no visit
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = f"{node.module}." if node.module else ""
            found += [(node.level, start + alias.name) for alias in node.names]
        for block in "body", "orelse", "finalbody", "handlers", "cases":
            nodes += getattr(node, block, [])
    return found
