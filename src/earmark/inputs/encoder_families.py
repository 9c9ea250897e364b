"""Run an encoder through `transformers`, and pool its layers over time."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import soxr
import torch
import transformers

from earmark.errors import EncoderError, some
from earmark.inputs.weights import model_files


class Family(NamedTuple):
    class_name: str  # the class whose weights have the checkpoint's names
    encoder_attribute: str = ""  # the part of it that encodes audio, unless all of it does


AST, CLAP, WAV2VEC2, WHISPER = "audio-spectrogram-transformer", "clap", "wav2vec2", "whisper"
FAMILIES = {
    AST: Family("ASTModel"),
    CLAP: Family("ClapModel", "audio_model"),
    WAV2VEC2: Family("Wav2Vec2Model"),
    WHISPER: Family("WhisperModel", "encoder"),
}
TRAINING_ONLY_WEIGHTS = {"masked_spec_embed"}  # wav2vec2's, which fine-tuned checkpoints omit
WINDOW_SECONDS = 10  # for the families that take any length
WHISPER_SAMPLES_PER_POSITION = 320
AST_FRAME_SAMPLES = 400
AST_HOP_SAMPLES = 160
AST_CLASS_TOKEN_COUNT = 2
POOLED_LAYER_COUNT = 3
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_ONE_AT_A_TIME = Lock()  # PyTorch has threads of its own

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.backends.cudnn.allow_tf32 = False  # so that a model's answers do not depend on the machine


def compute_embeddings(
    directory: Path,
    layer_count: int,
    waveforms: Sequence[np.ndarray],
    sample_rate: int,
    *,
    pools_padding: bool,
) -> np.ndarray:
    """Return a vector for each waveform. That of a long one is the mean over equal windows.

    `pools_padding` selects AST's windows and pooling of 0.2.0, for the models trained with them.
    """
    with _ONE_AT_A_TIME, torch.inference_mode():
        extractor, network = _load_encoder(directory, layer_count)
        encoder_rate = extractor.sampling_rate
        clips = np.array([soxr.resample(w, sample_rate, encoder_rate) for w in waveforms])
        max_samples = WINDOW_SECONDS * encoder_rate
        if not pools_padding:
            max_samples = _get_window_samples(extractor, network.config) or max_samples
        window_count = ceil(clips.shape[1] / max_samples)
        sample_count = clips.shape[1] // window_count * window_count
        windows = clips[:, :sample_count].reshape(len(clips), window_count, -1)
        vectors = [
            _embed_windows(extractor, network, list(batch), pools_padding=pools_padding)
            for batch in windows.swapaxes(0, 1)
        ]
        return torch.stack(vectors).mean(dim=0).cpu().numpy()


def count_parameters(directory: Path, layer_count: int) -> int:
    """Return the number of weights in the layers that run."""
    with _ONE_AT_A_TIME:
        _, network = _load_encoder(directory, layer_count)
    return sum(parameter.numel() for parameter in network.parameters())


def _get_window_samples(extractor: Any, config: Any) -> int | None:
    """Return the length past which the extractor crops audio, if there is one."""
    if config.model_type == AST:
        return AST_FRAME_SAMPLES + (config.max_length - 1) * AST_HOP_SAMPLES
    return getattr(extractor, "nb_max_samples", None)  # CLAP's


def _embed_windows(
    extractor: Any, network: Any, windows: list[np.ndarray], *, pools_padding: bool
) -> Any:
    family = network.config.model_type
    sample_count = len(windows[0])
    options = {"sampling_rate": extractor.sampling_rate}
    if family == WHISPER:
        # It requires 30 s, unless it is told that it has only so many positions.
        position_count = ceil(sample_count / WHISPER_SAMPLES_PER_POSITION)
        network.config.max_source_positions = position_count
        network.embed_positions.num_embeddings = position_count
        options["max_length"] = WHISPER_SAMPLES_PER_POSITION * position_count
    inputs = extractor(windows, return_tensors="pt", **options).to(DEVICE)
    if "is_longer" in inputs:  # CLAP, whose extractor marks one clip of a batch at random
        inputs["is_longer"] = torch.zeros_like(inputs["is_longer"])
        return network(**inputs).pooler_output

    states = network(**inputs, output_hidden_states=True).hidden_states
    layer_indices = np.linspace(0, len(states) - 1, POOLED_LAYER_COUNT + 1)[1:].round().astype(int)
    statistics = []
    for layer_index in layer_indices:
        tokens = states[layer_index]
        if family == AST and not pools_padding:
            tokens = _select_audio_patches(tokens, network.config, sample_count)
        statistics += [tokens.mean(dim=1), tokens.std(dim=1)]
    return torch.cat(statistics, dim=1)


def _select_audio_patches(tokens: Any, config: Any, sample_count: int) -> Any:
    """Return AST's tokens without the class tokens and the patches that reach into padding."""
    frame_count = 1 + (sample_count - AST_FRAME_SAMPLES) // AST_HOP_SAMPLES
    all_column_count = 1 + (config.max_length - config.patch_size) // config.time_stride
    column_count = max(1 + (frame_count - config.patch_size) // config.time_stride, 1)
    patches = tokens[:, AST_CLASS_TOKEN_COUNT:].unflatten(1, (-1, all_column_count))
    return patches[:, :, :column_count].flatten(1, 2)


def _load_encoder(directory: Path, layer_count: int) -> tuple[Any, Any]:
    modification_times = tuple(file.stat().st_mtime_ns for file in model_files(directory))
    return _load_cached_encoder(directory, layer_count, modification_times)


@lru_cache(maxsize=2)
def _load_cached_encoder(directory: Path, layer_count: int, cache_key: object) -> tuple[Any, Any]:
    try:
        family, extractor, network = _load_checkpoint(directory)
    except Exception as error:  # each of the files can be wrong in its own way
        cause = str(error).splitlines()[0].rstrip(".")
        raise EncoderError(f"The encoder in {directory} cannot be used: {cause}.") from error
    # The later layers of a model for speech have dropped much of what is not speech.
    if family == WHISPER:
        network.layers = network.layers[:layer_count]
    elif family == WAV2VEC2:
        network.encoder.layers = network.encoder.layers[:layer_count]
    elif family == AST:
        extractor.max_length = network.config.max_length
    if DEVICE == "cpu" and torch.backends.mkldnn.is_available():
        # oneDNN multiplies about twice as fast as the default library does on AMD's processors.
        for layer in network.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
                layer.register_forward_hook(lambda _, inputs, outputs: outputs.to_dense())
    return extractor, network.eval().to(DEVICE)


def _load_checkpoint(directory: Path) -> tuple[str, Any, Any]:
    """Return the family, the feature extractor and the audio encoder."""
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    family = transformers.AutoConfig.from_pretrained(directory, **options).model_type
    if family not in FAMILIES:
        raise ValueError(f"it is a {family} model, and not Whisper, wav2vec2, AST or CLAP")
    class_name, attribute = FAMILIES[family]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(directory, **options)
    model, report = getattr(transformers, class_name).from_pretrained(
        directory, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
    )
    # `from_pretrained` has given the missing weights random values.
    missing_names = {name for name in report["missing_keys"] if name.startswith(attribute)}
    missing_names -= TRAINING_ONLY_WEIGHTS
    if missing_names:
        raise ValueError(f"its checkpoint lacks the weights {some(sorted(missing_names), limit=3)}")
    return family, extractor, getattr(model, attribute) if attribute else model
