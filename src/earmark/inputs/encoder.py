"""A pretrained encoder as an input. A model is held to the weights that it was trained with."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import ConfigDict

from earmark.errors import IncompatibleModelError, reading
from earmark.files import read_json, write_json
from earmark.inputs.input import CLIP_FORMAT, Extracted
from earmark.inputs.weights import Pin, find_directory, model_files
from earmark.model_size import ModelSize
from earmark.settings import Count, Params, Section, Settings

PIN, BUNDLE = "encoder.json", "encoder"
POOLS_PADDING = "encoder_pools_padding"  # a key of the pinned params
FLOAT_BYTES = 4


class EncoderSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: str
    layers: Count
    revision: str | None = None


ENCODER_SETTINGS = Section(
    "encoder",
    EncoderSettings,
    """
encoder:
  model: openai/whisper-small  # a Whisper, wav2vec2, AST or CLAP model: a hub name, or a folder
  revision: null  # a commit, tag or branch on the hub; null is the latest
  layers: 6  # how many of a Whisper or wav2vec2 model's first layers to run
""",
)


def encode(
    settings: EncoderSettings,
    waveforms: Sequence[np.ndarray],
    rate: int,
    *,
    pools_padding: bool = False,
) -> np.ndarray:
    directory = find_directory(settings.model, settings.revision)
    from earmark.inputs.encoder_families import compute_embeddings

    return compute_embeddings(
        directory, settings.layers, waveforms, rate, pools_padding=pools_padding
    )


@dataclass(frozen=True)
class Encoded(Extracted):
    batch: ClassVar[int] = 8
    copy_share: ClassVar[float] = 0.5  # each is dear, and an encoder has heard many devices

    def extract(self, waveforms: Sequence[np.ndarray], params: Params) -> np.ndarray:
        rate = CLIP_FORMAT.read(params).sample_rate
        pools_padding = params.get(POOLS_PADDING, False)
        settings = ENCODER_SETTINGS.read(params)
        return self.function(settings, waveforms, rate, pools_padding=pools_padding)

    def compute_reference(self, params: Params) -> None:
        """The pinned hash of the weights takes the place of a reference signal."""

    def outside_data(self, params: Params) -> list[str]:
        return [ENCODER_SETTINGS.read(params).model]

    def get_external_paths(self, params: Params, project_directory: Path) -> list[Path]:
        block = params.get(ENCODER_SETTINGS.name)
        model = block.get("model") if isinstance(block, dict) else None
        return [Path(str(model))] if model and (project_directory / str(model)).is_dir() else []

    def fitted_files(self, work: Path, split: str) -> list[Path]:
        return [work / PIN]

    def pin(self, params: Params, work: Path) -> None:
        settings = ENCODER_SETTINGS.read(params)
        pin = Pin.from_model(settings.model, settings.revision)
        pin.parameter_count = _count_parameters(pin.find(work / BUNDLE), settings)
        write_json(work / PIN, pin.model_dump())

    def pinned(self, params: Params, folder: Path) -> Params:
        pin = _read_pin(folder)
        directory = pin.find(folder / BUNDLE)
        if not pin.is_verified and read_json(directory / "config.json")["model_type"] == "clap":
            raise IncompatibleModelError(
                f"The model in {folder} was trained by Earmark 0.2.0, which gave CLAP random "
                "weights and did not store them. It cannot predict. Train it again."
            )
        settings = params[ENCODER_SETTINGS.name] | {"model": str(directory), "revision": None}
        return {**params, ENCODER_SETTINGS.name: settings, POOLS_PADDING: not pin.is_verified}

    def measure_size(self, model: Path, params: Params) -> ModelSize:
        pin = _read_pin(model)
        count = pin.parameter_count
        if count is None:
            count = _count_parameters(pin.find(model / BUNDLE), ENCODER_SETTINGS.read(params))
        return ModelSize(count, FLOAT_BYTES * count)

    def bundle(self, model: Path) -> None:
        files = model_files(_read_pin(model).find(model / BUNDLE))
        if not (model / BUNDLE).is_dir():
            (model / BUNDLE).mkdir()
            for file in files:
                shutil.copyfile(file, model / BUNDLE / file.name)


def _read_pin(directory: Path) -> Pin:
    with reading(directory / PIN):
        return Pin.model_validate(read_json(directory / PIN))


def _count_parameters(directory: Path, settings: EncoderSettings) -> int:
    from earmark.inputs.encoder_families import count_parameters

    return count_parameters(directory, settings.layers)


ENCODER = Encoded(
    "encoder", encode, ENCODER_SETTINGS, needs=("huggingface-hub", "torch", "transformers")
)
