"""`earmark data add`."""

from collections import Counter

import pytest

from earmark.errors import CorpusError
from helpers.audio import make_noise, write_audio, write_tone_corpus
from helpers.cli import run_cli
from helpers.project import read_stored_corpus, write_decisions


@pytest.fixture
def new_recordings(tmp_path):
    """26 files with a new scene. Those of location 4 of "bus" are at an existing location."""
    scenes = ("bus", "park", "tram")
    metadata_path = write_tone_corpus(tmp_path / "new", scenes, location_count=(5, 4, 4))
    metadata_path.write_text(metadata_path.read_text().replace("new0_4", "old0_2"))
    return metadata_path


def test_added_files_follow_their_locations_and_balance_the_folds(imported_project, new_recordings):
    before = read_stored_corpus(imported_project)

    assert "Added 26 files" in run_cli("data", "add", new_recordings)

    after = read_stored_corpus(imported_project)
    filenames = {recording.filename for recording in after.recordings}
    added_filenames = filenames - {recording.filename for recording in before.recordings}
    assert after.without(added_filenames).folds == before.folds
    assert "added1/audio/s0_p4_c0.wav" in after.folds["fold3"].test
    for split in after.folds.values():
        test_counts = Counter(r.scene for r in after.recordings if r.filename in split.test)
        assert test_counts["park"] == 6
        assert test_counts["tram"] == 2
        assert split.train == filenames - split.test


def test_only_added_files_are_extracted(imported_project, new_recordings, extraction_counts):
    def extract_features():
        run_cli("stage", "index")
        run_cli("stage", "extract", "baseline_logmel")
        return (imported_project / "work/baseline_logmel.npy").read_bytes()

    run_cli("systems", "baseline2017")
    extract_features()
    run_cli("data", "add", new_recordings)
    extraction_counts.clear()

    incremental_features = extract_features()
    assert extraction_counts == {"baseline_logmel": 26}

    # Running the stage again on the same corpus forces it to read all the audio.
    assert extract_features() == incremental_features
    assert extraction_counts["baseline_logmel"] > 26 + 58


def test_add_skips_files_that_were_added_or_dropped(imported_project, new_recordings):
    run_cli("data", "add", new_recordings)
    run_cli("data", "relabel", write_decisions(imported_project, "added1/audio/s0_p0_c0.wav,,drop"))
    assert "Nothing to add" in run_cli("data", "add", new_recordings)


def test_add_keeps_evaluation_sets_and_rejects_their_audio(
    imported_project, new_recordings, tmp_path
):
    run_cli("data", "use", "--eval", write_tone_corpus(tmp_path / "later"))
    run_cli("data", "add", new_recordings)
    assert (imported_project / "data/evaluation").is_dir()
    with pytest.raises(CorpusError, match=r"evaluation: .*audio/s0_p0_c0\.wav"):
        run_cli("data", "add", tmp_path / "later")


def write_scene_directories(directory, scenes, sample_rate):
    for scene in scenes:
        for location in range(8):
            waveform = make_noise(1, sample_rate, [location, len(scene), sample_rate])
            write_audio(directory / scene / f"{scene}{location}" / "1.wav", waveform, sample_rate)
    return directory


def test_add_lowers_the_sample_rate_if_it_would_identify_the_new_scene(project, tmp_path):
    run_cli("data", "use", write_scene_directories(tmp_path / "a", ("bus", "park"), 16_000))
    output = run_cli("data", "add", write_scene_directories(tmp_path / "b", ("tram",), 8000))
    assert "1 s at 7000 Hz" in output


def test_add_reads_the_directory_of_one_scene_with_one_known_location(project, tmp_path):
    run_cli("data", "use", write_scene_directories(tmp_path / "a", ("bus", "park"), 8000))
    write_audio(tmp_path / "b/park/park3/2.wav")
    run_cli("data", "add", tmp_path / "b/park")
    for split in read_stored_corpus(project.root).folds.values():
        assert ("park3/2.wav" in split.test) == ("park/park3/1.wav" in split.test)
