"""The one place that removes or replaces a file, and knows which files Earmark wrote.

Each folder that Earmark fills holds a note of the names and contents that it put there. The note
travels with the folder, through DVC and to other machines. A file that it does not list, or that
has changed since, is foreign: it is never touched, and it stops a command that needs its place.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import file_digest
from pathlib import Path
from typing import Any, cast

from platformdirs import user_cache_path
from xxhash import xxh3_64

from earmark.errors import UnmanagedFileError, some

NOTE = ".earmark-written"
DRAFT, INCOMING = ".draft-", ".incoming"  # whatever starts like this is Earmark's scratch
FILLING = f"{DRAFT}files"
LITTER = ".DS_Store", "._", "Thumbs.db", "desktop.ini"  # of file managers
DVC_TEMPORARY_NAME = re.compile(r"\.[\w-]{22}\.tmp")

Note = set[tuple[str, str]]  # names, each with a digest


def user_cache() -> Path:
    return user_cache_path("earmark")


def replacing(path: Path) -> AbstractContextManager[Path]:
    """Yield a draft path. The file made there takes the place of `path` on success.

    This is for a stage's declared outputs, and for edits that keep what a user wrote in the file.
    """
    return _replacing(path.resolve())


@contextmanager
def replacing_own(path: Path) -> Iterator[Path]:
    """The same for a file in a user's folder. Its note is kept apart, so as not to litter."""

    def note() -> Path:
        return (
            user_cache() / "written" / (xxh3_64(bytes(path.resolve())).hexdigest() + digest(path))
        )

    if path.exists() and (path.is_dir() or (path.stat().st_size and not note().exists())):
        refuse([path])
    with replacing(path) as draft:
        yield draft
    with suppress(OSError):  # with no note, the file is only safer
        note().parent.mkdir(parents=True, exist_ok=True)
        note().touch()


@contextmanager
def writing(folder: Path, *, also_own: Collection[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder. On success, its files replace those that Earmark wrote in `folder`.

    `also_own` are files from before there were notes, which the caller has recognised.
    """
    if folder.exists() and not folder.is_dir():
        refuse([folder])
    with scratch(folder.resolve() / FILLING) as draft:
        yield draft
        adopt(folder, also_own)
        move_in(draft, folder)


@contextmanager
def creating_directory(directory: Path) -> Iterator[Path]:
    """Yield a draft whose contents move into the empty `directory`. A failure leaves nothing."""
    need_empty(directory)
    is_new = not directory.exists()
    try:
        with scratch(directory.resolve() / FILLING) as draft:
            yield draft
            for path in list(draft.iterdir()):
                path.rename(directory / path.name)
    finally:
        if is_new:
            with suppress(OSError):  # It is not empty after a success.
                directory.rmdir()


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    discard(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        discard(folder)


def discard(path: Path) -> None:
    """Remove a draft, with all that is in it."""
    if not path.name.startswith((DRAFT, INCOMING)):
        raise ValueError(f"{path} is not a draft")
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def finish(draft: Path, path: Path) -> None:
    """Give a draft that outlasts its command its final name, which must be free."""
    refuse([path] if os.path.lexists(path) else [])
    _flush(draft)
    draft.rename(path)


def seal(draft: Path) -> None:
    """Note every file in a finished draft."""
    files = _files(draft)
    with ThreadPoolExecutor(16) as threads:  # a disk serves many such waits at once
        list(threads.map(_flush, files))
    _write_note(draft, _described(draft, files))


def move_in(draft: Path, folder: Path) -> None:
    """Move a draft's files in one by one. If that is interrupted, calling it again finishes it.

    The folder itself stays, since it may be a link, or a shell's current folder.
    """
    if not (draft / NOTE).exists():
        seal(draft)
    old, new = _read_note(folder), _read_note(draft)
    names = sorted(name for name, _ in new)
    own = set(_own(folder, old | new))
    parents = {folder / parent for name in names for parent in Path(name).parents}
    refuse(
        [path for name in names if os.path.lexists(path := folder / name) and path not in own]
        + [path for path in sorted(parents) if path.is_file() and path not in own]
    )
    _write_note(folder, old | new)
    _remove(folder, own - {folder / name for name in names})
    for name in names:
        if (draft / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / name, folder / name)
    _write_note(folder, new)


def remove(folder: Path, *, also_own: Collection[Path] = ()) -> None:
    """Remove what Earmark wrote in a folder, and the folder if that leaves it empty."""
    _remove(folder.parent, [*_own(folder, _read_note(folder)), *also_own, folder / NOTE])


def foreign(folder: Path, *, also_own: Collection[Path] = ()) -> list[Path]:
    """The files below a folder that Earmark did not write, or that have changed since."""
    own = {*_own(folder, _read_note(folder)), *also_own}
    others = [file for file in _files(folder) if file not in own]
    return [f for f in others if not (f.name.startswith(LITTER) or _is_dvc_temporary_file(f))]


def discard_dvc_temporary_files(directory: Path) -> None:
    """Remove the partial copies that an interrupted DVC has left in a stage's output."""
    _remove(directory, filter(_is_dvc_temporary_file, _files(directory)))


def adopt(folder: Path, files: Collection[Path]) -> None:
    if files:
        _write_note(folder, _read_note(folder) | _described(folder, files))


def has_note(folder: Path) -> bool:
    return (folder / NOTE).is_file()


def refuse(obstacles: Iterable[Path], cure: str = "") -> None:
    if names := [os.path.relpath(path) for path in obstacles]:
        raise UnmanagedFileError(
            f"In the way: {some(names)}. Earmark did not write that, or it has changed since. "
            + (cure or "Move it away, and run the command again.")
        )


def need_empty(folder: Path) -> None:
    """An interrupted attempt to fill the folder does not count."""
    is_filled = folder.is_dir() and any(folder.iterdir()) and not (folder / FILLING).exists()
    if is_filled or folder.is_file():
        raise UnmanagedFileError(f"{folder} is not an empty folder. Choose another.")


def link(path: Path, target: Path | str) -> None:
    """Make a symbolic link, in place of an older one."""
    if path.is_symlink():
        path.unlink()
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(target)


def set_aside(path: Path, folder: Path) -> None:
    """Move a file out of the way, to where it can still be looked at."""
    path.replace(folder / f"{path.name}.old")


def digest(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, cast(Any, xxh3_64)).hexdigest()


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(DRAFT + path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    discard(draft)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        discard(draft)


def _is_dvc_temporary_file(file: Path) -> bool:
    return DVC_TEMPORARY_NAME.fullmatch(file.name) is not None


def _flush(file: Path) -> None:
    """Without this, a power cut could keep a file's new name and lose its bytes.

    Windows flushes only a writable handle. A read-only file is a link into DVC's cache.
    """
    if os.access(file, os.W_OK):
        with file.open("r+b") as written:
            os.fsync(written.fileno())


def _files(folder: Path) -> list[Path]:
    """All that is below a folder, less its note and drafts. A link counts as a file."""
    found = []
    for parent, folders, names in os.walk(folder):
        if parent == str(folder):
            folders[:] = [name for name in folders if not name.startswith(DRAFT)]
            names = [name for name in names if name.removeprefix(DRAFT) != NOTE]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found += [Path(parent, name) for name in (*names, *links)]
    return sorted(found)


def _own(folder: Path, note: Note) -> list[Path]:
    # A note may come from a remote, so it is not trusted to stay inside its folder.
    names = {name for name, _ in note if not {"..", "/"} & set(Path(name).parts)}
    files = [folder / name for name in names if (folder / name).is_file()]
    return [folder / name for name, _ in _described(folder, files) & note]


def _remove(top: Path, files: Iterable[Path]) -> None:
    """Remove files, and the folders below `top` that this empties."""
    for file in filter(Path.is_file, files):
        file.unlink()
        with suppress(OSError):
            for parent in file.relative_to(top).parents[:-1]:
                if (top / parent).samefile(os.curdir):
                    break
                (top / parent).rmdir()


def _described(folder: Path, files: Iterable[Path]) -> Note:
    return {(file.relative_to(folder).as_posix(), digest(file)) for file in files}


def _read_note(folder: Path) -> Note:
    try:
        return {(name, content) for name, content in json.loads((folder / NOTE).read_bytes())}
    except FileNotFoundError, NotADirectoryError, TypeError, ValueError:
        return set()  # which makes every file foreign, and so safe


def _write_note(folder: Path, note: Note) -> None:
    with _replacing(folder / NOTE) as draft:
        draft.write_text(json.dumps(sorted(note), indent=0), encoding="ascii")
