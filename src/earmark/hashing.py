"""Short keys, made from content."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any


def source_hash(paths: Iterable[Path]) -> str:
    """Of Python files, and of those in folders."""
    files = []
    for path in paths:
        files += sorted(path.rglob("*.py"), key=lambda file: file.parts) or [path]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:20]


def fingerprint(value: Any) -> str:
    """Of any JSON value."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]
