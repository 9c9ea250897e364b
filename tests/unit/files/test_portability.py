"""File order and flushing do not depend on the platform."""

import fcntl
import os
from pathlib import Path, PureWindowsPath

from earmark.files import files_under, write_text


def test_files_are_listed_in_case_sensitive_order(tmp_path, monkeypatch):
    names = ["MLmodel", "code/a.py", "code.txt", "data/Z.npz", "data/a.npz"]
    for name in names:
        write_text(tmp_path / name, "")
    monkeypatch.setattr(Path, "__lt__", lambda a, b: PureWindowsPath(a) < PureWindowsPath(b))
    assert [path.relative_to(tmp_path).as_posix() for path in files_under(tmp_path)] == names


def test_flush_uses_a_writable_handle(tmp_path, monkeypatch):
    access_modes = []

    def record_mode(descriptor):
        access_modes.append(fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE)

    monkeypatch.setattr(os, "fsync", record_mode)
    write_text(tmp_path / "a.txt", "text")
    assert access_modes == [os.O_RDWR]
