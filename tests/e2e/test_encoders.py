"""Pretrained encoders: Whisper from the hub, and random checkpoints of the other families."""

import json
import shutil
import sys
from zipfile import ZipFile

import numpy as np
import pytest

import earmark
from earmark.errors import EncoderError, IncompatibleModelError, MissingDependencyError
from earmark.files import read_json, write_json
from earmark.inputs import weights
from earmark.inputs.encoder import ENCODER, EncoderSettings, encode
from earmark.project.yaml_files import read_yaml
from helpers.audio import make_noise, make_tone, write_tone_corpus
from helpers.cli import predict_json, read_lineage, run_cli
from helpers.interfaces import (
    assert_all_close,
    get_json_probabilities,
    predict_in_process,
    predict_in_subprocesses,
)
from helpers.leakage import find_leaking_files
from helpers.processes import run_process
from helpers.project import AUTHOR, run_dvc_repro, run_stages, set_params
from helpers.templates import ENCODER_SYSTEMS

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

WHISPER = "openai/whisper-tiny"
AST_FRAME_COUNT = 128  # 1.3 s, as in the checkpoints for speech commands
SMALL_CONFIG = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODE_SCRIPT = """
import numpy as np

from earmark.inputs.encoder import EncoderSettings, encode

settings = EncoderSettings(model=".", layers=1)
np.save("embedding.npy", encode(settings, [np.load("clip.npy")], 48_000))
"""


def save_random_encoder(directory, family):
    if family == "wav2vec2":
        config = transformers.Wav2Vec2Config(**SMALL_CONFIG, conv_dim=[8] * 7)
        model = transformers.Wav2Vec2Model(config)
        extractor = transformers.Wav2Vec2FeatureExtractor()
    elif family == "ast":
        config = transformers.ASTConfig(**SMALL_CONFIG, max_length=AST_FRAME_COUNT)
        model = transformers.ASTForAudioClassification(config)
        extractor = transformers.ASTFeatureExtractor(max_length=AST_FRAME_COUNT)
    else:
        is_fused = family == "clap_fused"
        audio_config = {
            "hidden_size": 64,
            "patch_embeds_hidden_size": 8,
            "depths": [1] * 4,
            "num_attention_heads": [1] * 4,
            "enable_fusion": is_fused,
        }
        text_config = SMALL_CONFIG | {"vocab_size": 9}
        config = transformers.ClapConfig(text_config=text_config, audio_config=audio_config)
        model = transformers.ClapModel(config)
        truncation = "fusion" if is_fused else "rand_trunc"
        extractor = transformers.ClapFeatureExtractor(truncation=truncation)
    model.save_pretrained(directory)
    extractor.save_pretrained(directory)
    return str(directory)


def encode_noise(directory):
    return encode(EncoderSettings(model=str(directory), layers=1), [make_noise()], 8000)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
@pytest.mark.parametrize("family", ["whisper", "wav2vec2", "ast", "clap", "clap_fused"])
@pytest.mark.parametrize("seconds", [0.5, 12])
def test_embedding_does_not_depend_on_the_batch(tmp_path, family, seconds):
    model = WHISPER if family == "whisper" else save_random_encoder(tmp_path, family)
    settings = EncoderSettings(model=model, layers=2)
    clips = [make_noise(seconds), make_tone(500, seconds)]
    batched = encode(settings, clips, 8000)
    separate = [encode(settings, [clip], 8000)[0] for clip in clips]
    np.testing.assert_allclose(separate, batched, atol=1e-3)
    assert np.abs(batched[0] - batched[1]).max() > 0.01


def test_shortened_whisper_matches_transformers_with_fewer_positions():
    clip = make_noise(2, 16_000)
    network = transformers.WhisperModel.from_pretrained(WHISPER).encoder
    network.config.max_source_positions = 100
    positions = network.embed_positions.weight[:100]
    network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    inputs = extractor(clip, sampling_rate=16_000, max_length=32_000, return_tensors="pt")
    states = network(**inputs).last_hidden_state[0].detach()
    expected = np.concatenate([states.mean(dim=0).numpy(), states.std(dim=0).numpy()])

    [embedding] = encode(EncoderSettings(model=WHISPER, layers=4), [clip], 16_000)

    np.testing.assert_allclose(embedding[-768:], expected, atol=1e-3)


def test_pretrained_declares_its_external_data_and_exports_its_weights(project, tmp_path):
    set_params(project.root, {"submission.authors": [AUTHOR]})
    evaluation = write_tone_corpus(tmp_path / "later")
    run_cli("data", "use", write_tone_corpus(tmp_path / "field", folds=2), "--eval", evaluation)
    run_cli("systems", *ENCODER_SYSTEMS)
    run_dvc_repro(project.root)
    run_cli("promote", *ENCODER_SYSTEMS)

    assert WHISPER in run_cli("compare")
    assert read_lineage("pretrained/1")["tags"]["outside_data"] == WHISPER
    assert "evaluation 100.0%" in run_cli("submit", "pretrained")
    with ZipFile(project.submission / "Test_Lab_task1.zip") as archive:
        assert any(WHISPER in archive.read(name).decode() for name in archive.namelist())
    assert len(read_json(project.models("pretrained") / "full/encoder.json")["revision"]) == 40

    clips = sorted(tmp_path.glob("later/audio/*.wav"))[::9]
    for system in ENCODER_SYSTEMS:
        reference = f"{system}@submission"
        export_directory = tmp_path / system
        run_cli("export", reference, export_directory)
        probabilities = predict_in_process(reference, export_directory, clips)
        if system == "pretrained":
            probabilities |= predict_in_subprocesses(
                project.root, reference, export_directory, clips
            )
        expected = get_json_probabilities(predict_json(project.models(system) / "full", *clips))
        assert_all_close(probabilities, expected)
        assert "torch==" in (export_directory / "requirements.txt").read_text()

    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    script = (sys.executable, "pretrained/predict.py", "--json", *clips)
    rows = json.loads(run_process(tmp_path, *script, **offline).stdout)
    assert_all_close({"offline": get_json_probabilities(rows)}, expected)
    command = ("earmark", "predict", "-m", "pretrained/1", *clips)
    assert WHISPER in run_process(project.root, *command, status=1, **offline).stderr


def test_encoder_systems_do_not_depend_on_a_folds_test_clips(tmp_path):
    assert find_leaking_files(tmp_path, ENCODER_SYSTEMS) == set()


def test_model_rejects_changed_or_missing_encoder_weights(project, tmp_path):
    directory = tmp_path / "checkpoint"
    run_cli("data", "use", write_tone_corpus(tmp_path / "field", folds=2))
    set_params(project.root, {"encoder.model": save_random_encoder(directory, "wav2vec2")})
    run_cli("systems", "pretrained")
    assert str(directory) in read_yaml(project.pipeline)["stages"]["encoder"]["deps"]
    run_stages(project.root, stop_before="evaluate")
    assert earmark.load("models/pretrained/full").scenes == ["bus", "park"]

    save_random_encoder(directory, "wav2vec2")
    with pytest.raises(EncoderError, match=f"{directory}.*dvc repro"):
        earmark.load("models/pretrained/full")
    shutil.rmtree(directory)
    with pytest.raises(EncoderError, match=f"{directory} is missing"):
        earmark.load("models/pretrained/full")


def test_encode_rejects_pickled_weights(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(EncoderError, match="safetensors"):
        encode_noise(tmp_path)


def test_encode_rejects_an_unsupported_architecture(tmp_path):
    config = transformers.BertConfig(**SMALL_CONFIG, vocab_size=9)
    transformers.BertModel(config).save_pretrained(tmp_path)
    with pytest.raises(EncoderError, match="bert"):
        encode_noise(tmp_path)


def test_encode_names_the_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(MissingDependencyError, match="`pretrained`"):
        encode_noise(tmp_path)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_clap_matches_its_checkpoint_in_a_new_process(tmp_path):
    save_random_encoder(tmp_path, "clap")
    clip = make_noise(2, 48_000)
    np.save(tmp_path / "clip.npy", clip)
    inputs = transformers.ClapFeatureExtractor.from_pretrained(tmp_path)(
        clip, sampling_rate=48_000, return_tensors="pt"
    )
    audio_model = transformers.ClapModel.from_pretrained(tmp_path).audio_model
    expected = audio_model(**inputs).pooler_output.detach().numpy()

    run_process(tmp_path, sys.executable, "-c", ENCODE_SCRIPT)

    np.testing.assert_allclose(np.load(tmp_path / "embedding.npy"), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
@pytest.mark.parametrize(
    ("family", "removed_prefix"),
    [("wav2vec2", "encoder.layers.0"), ("ast", "audio_spec"), ("clap", "audio_model")],
)
def test_encode_rejects_a_checkpoint_with_missing_weights(tmp_path, family, removed_prefix):
    save_random_encoder(tmp_path, family)
    tensors = safetensors.load_file(tmp_path / "model.safetensors")
    del tensors[max(name for name in tensors if name.startswith(removed_prefix))]
    safetensors.save_file(tensors, tmp_path / "new", metadata={"format": "pt"})
    (tmp_path / "new").replace(tmp_path / "model.safetensors")
    with pytest.raises(EncoderError, match="lacks the weights"):
        encode_noise(tmp_path)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_ast_pools_the_patches_of_audio_and_hears_the_end_of_a_long_clip(tmp_path):
    settings = EncoderSettings(model=save_random_encoder(tmp_path, "ast"), layers=1)
    clip = make_noise(0.5, 16_000)  # 48 frames, which fill 4 of 12 columns of patches
    extractor = transformers.ASTFeatureExtractor.from_pretrained(tmp_path)
    inputs = extractor(clip, sampling_rate=16_000, return_tensors="pt")
    network = transformers.ASTModel.from_pretrained(tmp_path)
    tokens = network(**inputs, output_hidden_states=True).hidden_states[-1][0].detach().numpy()
    expected = tokens[2:].reshape(12, 12, -1)[:, :4].mean(axis=(0, 1))

    [embedding] = encode(settings, [clip], 16_000)

    np.testing.assert_allclose(embedding[-32:-16], expected, atol=1e-3)
    long_clip = make_noise(5, 16_000)
    other_ending = np.r_[long_clip[:48_000], make_tone(500, 2, 16_000)]
    first, second = encode(settings, [long_clip, other_ending], 16_000)
    assert np.abs(first - second).max() > 0.01


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_earlier_pin_keeps_ast_as_it_was_trained_and_rejects_clap(tmp_path):
    def pin_as_earlier_release(family):
        settings = {"model": save_random_encoder(tmp_path / family, family), "layers": 1}
        params = {"encoder": settings, "data": {"sample_rate": 16_000, "clip_seconds": 1}}
        pin = weights.Pin.from_model(settings["model"], None)
        write_json(tmp_path / "encoder.json", pin.model_dump(exclude={"is_verified"}))
        return ENCODER.pinned(params, tmp_path)

    clip = make_noise(1, 16_000)
    [embedding] = ENCODER.extract([clip], pin_as_earlier_release("ast"))
    extractor = transformers.ASTFeatureExtractor.from_pretrained(tmp_path / "ast")
    inputs = extractor(clip, sampling_rate=16_000, return_tensors="pt")
    network = transformers.ASTModel.from_pretrained(tmp_path / "ast")
    tokens = network(**inputs, output_hidden_states=True).hidden_states[-1][0].detach().numpy()
    np.testing.assert_allclose(embedding[-32:-16], tokens.mean(axis=0), atol=1e-3)
    with pytest.raises(IncompatibleModelError, match="CLAP"):
        pin_as_earlier_release("clap")


def test_revision_selects_a_commit_on_the_hub(tmp_path):
    commit = weights.Pin.from_model(WHISPER, "main").revision
    assert weights.Pin.from_model(WHISPER, commit).revision == commit
    with pytest.raises(EncoderError, match="revision"):
        weights.Pin.from_model(WHISPER, "no-such-branch")
    with pytest.raises(EncoderError, match="revision"):
        weights.Pin.from_model(str(tmp_path), commit)
