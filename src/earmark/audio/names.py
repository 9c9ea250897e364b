"""Tell audio files by their names, and write any file's name as text."""

import re
from pathlib import Path

from earmark.files import files_under

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".webm", ".mkv", ".ogv", ".avi"}
SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".au", ".caf", ".flac"),
    *(".wv", ".ogg", ".oga", ".opus", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".3ga", ".3gpp"),
    *(".amr", ".weba", ".mka", ".wma", *VIDEO_SUFFIXES),
}


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def audio_under(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if is_audio(path)]


def printable(name: object) -> str:
    """Bytes that are not UTF-8, and control characters, become `%E9` and the like."""
    return re.sub(r"[\x00-\x1f\x7f\udc80-\udcff]", lambda m: f"%{ord(m[0]) & 255:02X}", str(name))
