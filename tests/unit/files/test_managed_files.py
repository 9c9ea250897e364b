"""`earmark.written` removes or overwrites only what Earmark wrote."""

import ast
from contextlib import nullcontext
from random import Random

import pytest

from earmark import written
from earmark.errors import UnmanagedFileError
from earmark.project.layout import INSTALLED
from helpers.files import create_user_file

REMOVAL_METHODS = {"unlink", "rmtree", "rmdir", "rename", "move", "remove"}


def is_removal_call(node):
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    is_path_replace = node.func.attr == "replace" and len(node.args) == 1
    is_removal = node.func.attr in REMOVAL_METHODS or is_path_replace
    return is_removal and ast.unparse(node.func.value) != "written"


def test_only_one_module_removes_files():
    filenames = {
        path.name
        for path in INSTALLED.rglob("*.py")
        if any(is_removal_call(node) for node in ast.walk(ast.parse(path.read_text())))
    }
    assert filenames == {"written.py"}


@pytest.mark.parametrize("seed", range(20))
def test_user_files_survive_any_sequence_of_writes(tmp_path, seed):
    rng = Random(seed)
    directory = tmp_path / "output"
    names = ["a", "b", "c/a", "c/b", "c/d/e", ".hidden"]
    managed_files = {}
    user_files = {}
    for step in range(12):
        user_name = rng.choice(names)
        new_files = dict.fromkeys(rng.sample(names, 2), f"managed {step}")
        if rng.random() < 0.25:
            user_files[user_name] = f"user {step}"
            create_user_file(directory / user_name, user_files[user_name])
        elif rng.random() < 0.2:
            written.remove(directory)
            managed_files = {}
        else:
            has_conflict = bool(new_files.keys() & user_files.keys())
            expectation = pytest.raises(UnmanagedFileError) if has_conflict else nullcontext()
            with expectation, written.writing(directory) as temporary_directory:
                for name, text in new_files.items():
                    create_user_file(temporary_directory / name, text)
            if not has_conflict:
                managed_files = new_files

        paths = {name: directory / name for name in names}
        contents = {name: path.read_text() for name, path in paths.items() if path.exists()}
        assert contents == managed_files | user_files
        assert written.foreign(directory) == sorted(directory / name for name in user_files)
