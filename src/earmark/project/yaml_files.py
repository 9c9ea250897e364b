"""Read and rewrite a project's YAML files, keeping their comments."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedSeq, YAMLError

from earmark.errors import CorruptFileError

RESTORE = "Restore it with git."


def read_yaml(path: Path, *, plain: bool = False) -> Any:
    """`plain` drops the comments, and is many times quicker."""
    try:
        parser = YAML(typ="safe") if plain else _yaml()
        content = parser.load(path.read_bytes().decode("utf-8-sig").replace("\r\n", "\n"))
    except FileNotFoundError:
        raise CorruptFileError(f"{path.name} is missing. {RESTORE}") from None
    except UnicodeDecodeError:
        raise CorruptFileError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except YAMLError as error:
        if b"\n<<<<<<< " in b"\n" + path.read_bytes():
            raise CorruptFileError(
                f"{path.name} has a merge conflict. Edit it, or take one side with "
                f"`git checkout --theirs {path.name}`."
            ) from None
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f", line {mark.line + 1}," if mark else ""
        raise CorruptFileError(f"{path.name}{where} is not valid YAML: {problem}.") from None
    if not isinstance(content, dict):
        raise CorruptFileError(f"{path.name} should hold `key: value` lines. {RESTORE}")
    return content


def read_lock_stages(path: Path) -> dict[str, Any]:
    """Return the stages in `dvc.lock`, or none before the first `dvc repro`."""
    return read_yaml(path, plain=True).get("stages", {}) if path.exists() else {}


def parse_yaml(text: str) -> Any:
    return _yaml().load(text)


def yaml_text(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(content, text)
    return text.getvalue()


def on_one_line(items: Any) -> CommentedSeq:
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
