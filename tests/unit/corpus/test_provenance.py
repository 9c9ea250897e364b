"""A stored provenance recognises its training data in a test set."""

import pytest
import soundfile
import soxr

from earmark.corpus.findings import examine_set
from earmark.corpus.marks import HASHES, Cause, Provenance
from earmark.corpus.read_options import ReadOptions
from earmark.corpus.renames import apply_renames, find_replaced_scenes
from earmark.files import read_arrays, write_arrays
from helpers.audio import make_location_noise, write_audio
from helpers.corpus_checks import read_corpus, write_lines

PATTERN = r"^([a-z]+\d+)_"


def write_sites(directory, sites, clips):
    """Write `s<label>/site<number>_<clip>.wav`, in which the site determines the spectrum."""
    for site in sites:
        for clip in clips:
            waveform = make_location_noise(site, clip, seconds=2)
            write_audio(directory / f"s{site % 2}/site{site}_{clip}.wav", waveform)
    return directory


def examine(source, **options):
    return examine_set(read_corpus(source, **options), listen=True)


def store_and_load(training, path):
    write_arrays(path, Provenance.from_findings(training).to_arrays(), compress=True)
    return Provenance.from_arrays(read_arrays(path))


def find_causes(provenance, test):
    return {name: each.cause for name, each in provenance.find_dependent_files(test).items()}


@pytest.fixture
def training_directory(tmp_path):
    return write_sites(tmp_path / "train", range(12), range(3))


def test_provenance_recognises_reencoded_training_audio(training_directory, tmp_path):
    provenance = store_and_load(examine(training_directory), tmp_path / "provenance.npz")
    for site in range(12):
        waveform, _ = soundfile.read(training_directory / f"s{site % 2}/site{site}_0.wav")
        resampled = soxr.resample(0.5 * waveform[321:], 8000, 16_000)
        write_audio(tmp_path / f"test/s{site % 2}/{site}.ogg", resampled, 16_000)

    causes = find_causes(provenance, examine(tmp_path / "test"))

    unstored = Provenance.from_findings(examine(training_directory))
    assert causes == find_causes(unstored, examine(tmp_path / "test"))
    assert len(causes) == 12
    assert list(causes.values()).count(Cause.DUPLICATE) >= 11  # Vorbis moves the peaks of noise.


def test_provenance_recognises_locations_by_its_stored_pattern(training_directory, tmp_path):
    training = examine(training_directory, location_pattern=PATTERN)
    provenance = store_and_load(training, tmp_path / "provenance.npz")
    write_sites(tmp_path / "test", [0, 1, 20, 21], [9])

    causes = find_causes(provenance, examine(tmp_path / "test", inherited=provenance.read_options))

    assert causes == {"s0/site0_9.wav": Cause.LOCATION, "s1/site1_9.wav": Cause.LOCATION}


def test_provenance_recognises_unnamed_locations_by_their_sound(training_directory, tmp_path):
    provenance = store_and_load(examine(training_directory), tmp_path / "provenance.npz")
    write_sites(tmp_path / "test", [0, 1, 2, 3, 20, 21, 22, 23], [9])

    causes = find_causes(provenance, examine(tmp_path / "test"))

    assert causes == {f"s{site % 2}/site{site}_9.wav": Cause.SIMILAR for site in range(4)}


def test_format_2_hashes_gain_fingerprints_of_their_training_files_only(
    training_directory, tmp_path
):
    arrays = Provenance.from_findings(examine(training_directory)).to_arrays()
    provenance = Provenance.from_arrays({HASHES: arrays[HASHES]})
    write_sites(training_directory, [20], [0])

    assert len(provenance.with_fingerprints_from(examine(training_directory)).peaks) == 36


def test_inherited_options_keep_both_names_of_a_location(tmp_path):
    write_audio(tmp_path / "oslo1_0.wav")
    write_audio(tmp_path / "other.wav")
    lines = ["filename,kind,identifier", "oslo1_0.wav,bus,depot", "other.wav,bus,harbour"]
    inherited = ReadOptions(location_patterns=(PATTERN,), columns={"scene": ("kind",)})

    corpus = read_corpus(write_lines(tmp_path / "list.csv", lines), inherited=inherited)

    assert corpus.scenes == ["bus"]
    assert [r.location_names for r in corpus.recordings] == [("oslo1", "depot"), ("harbour",)]


def test_subdirectory_location_is_recognised_after_its_scene_is_renamed(tmp_path):
    write_audio(tmp_path / "coach/depot/1.wav")
    corpus = read_corpus(tmp_path, known_scenes=["coach"])

    [recording] = apply_renames(corpus, {"bus": "coach"}).recordings

    assert recording.location_names == ("coach/depot", "bus/depot")


@pytest.mark.parametrize(
    ("new_labels", "expected"),
    [
        ("aabbcc", {}),
        ("abbbcc", {}),
        ("xxbbcc", {"a": "x"}),
        ("bbaacc", {"a": "b", "b": "a"}),
        ("bbbbcc", {"a": "b"}),
    ],
)
def test_find_replaced_scenes(new_labels, expected):
    assert find_replaced_scenes("aabbcc", new_labels) == expected
