"""Find a pretrained model's files, on the hub or in a folder, and know them by their hash."""

import re
from contextlib import suppress
from functools import cache, partial
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel

from earmark.errors import EncoderError, MissingDependencyError

# No pickle and no code.
FILES = [
    *("config.json", "preprocessor_config.json", "processor_config.json"),
    *("model.safetensors", "model-*.safetensors", "model.safetensors.index.json"),
]


class Pin(BaseModel):
    """Which weights a name stood for."""

    model: str
    revision: str | None  # on the hub
    folder: str | None  # or else here
    sha256: str
    # False in a pin from 0.2.0, which accepted missing weights and pooled AST's padding.
    is_verified: bool = False
    parameter_count: int | None = None

    @classmethod
    def from_model(cls, model: str, revision: str | None) -> Pin:
        is_local = Path(model).is_dir()
        if is_local and revision:
            raise EncoderError(
                f"encoder.revision is '{revision}', but encoder.model is the directory {model}, "
                "which has no revisions. Set it to null."
            )
        directory = find_directory(model, revision)
        return cls(
            model=model,
            revision=None if is_local else directory.name,
            folder=str(directory) if is_local else None,
            sha256=_hash(directory),
            is_verified=True,
        )

    def find(self, bundle: Path) -> Path:
        """The folder with these very weights."""
        own = [
            str(path) for path in (bundle, self.model, self.folder) if path and Path(path).is_dir()
        ]
        if self.folder and not own:
            raise EncoderError(f"The encoder's folder {self.folder} is missing. Put it back.")
        folder = find_directory(next(iter(own), self.model), self.revision)
        if _hash(folder) != self.sha256:
            raise EncoderError(
                f"The files in {folder} are not those of the encoder that this was trained with. "
                "Put those back, or train again with `dvc repro`."
            )
        return folder


def find_directory(model: str, revision: str | None) -> Path:
    """Return the directory of `model`, which is a path or a name to download from the hub."""
    if not all(map(find_spec, ("torch", "transformers"))):
        raise MissingDependencyError(
            "A pretrained encoder needs Earmark's `pretrained` extra: in Earmark's folder, "
            'run `pip install ".[pretrained]"`.'
        )
    return Path(model).resolve() if Path(model).is_dir() else _downloaded(model, revision)


def model_files(folder: Path) -> list[Path]:
    files = sorted(file for pattern in FILES for file in folder.glob(pattern))
    if not any(file.suffix == ".safetensors" for file in files):
        raise EncoderError(
            f"{folder} has no safetensors weights, and Earmark loads no others. If you trust the "
            "checkpoint, convert it with `AutoModel.from_pretrained(NAME).save_pretrained(DIR)` "
            "and the same for `AutoFeatureExtractor`, and set encoder.model to DIR."
        )
    return files


def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    download = partial(snapshot_download, name, revision=revision, allow_patterns=FILES)
    with suppress(Exception):  # a known commit needs no network once it is here
        if re.fullmatch(r"[0-9a-f]{40}", revision or ""):
            model_files(folder := Path(download(local_files_only=True)))
            return folder
    try:
        return Path(download())
    except Exception as error:  # the hub's errors have no common class
        raise EncoderError(
            f"The encoder '{name}' is no folder, and the hub did not give it "
            f"({type(error).__name__}): check its name, its revision and the network, or name "
            "a folder."
        ) from error


def _hash(folder: Path) -> str:
    stats = ((file, file.stat()) for file in model_files(folder))
    digests = (_digest(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)
    return sha256(b"".join(digests)).hexdigest()


@cache
def _digest(file: Path, size: int, modified: int) -> bytes:
    with file.open("rb") as content:
        return file_digest(content, "sha256").digest()
