"""Mend the two files that DVC rewrites in place, which a crash can leave cut short."""

import json
import sys
from pathlib import Path

from earmark.project.layout import Project


def mend(project: Project) -> None:
    """Look at them cheaply, since every command starts with this."""
    if not (_is_cut_json(project.dvc_locks) or _may_be_cut_yaml(project.hashes)):
        return
    from earmark import written
    from earmark.project.versioning import dvc_accepts_lock, with_dvc_idle

    def set_aside_what_is_cut() -> None:
        is_cut = {
            project.dvc_locks: _is_cut_json(project.dvc_locks),
            project.hashes: _may_be_cut_yaml(project.hashes) and not dvc_accepts_lock(project),
        }
        for path in filter(is_cut.get, is_cut):
            written.set_aside(path, project.dvc_locks.parent)
            print(f"A crash had cut {path.name} short. DVC will write it again.", file=sys.stderr)

    with_dvc_idle(project, set_aside_what_is_cut)


def _is_cut_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


def _may_be_cut_yaml(path: Path) -> bool:
    """A cut at the end of a whole entry leaves a file that DVC can read."""
    if not path.exists():
        return False
    text = path.read_bytes()
    return not text.endswith(b"\n") or text.endswith(b":\n") or text.count(b"\n") < 3
