"""The review page, the upload page and MLflow's pages, in Chromium."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import earmark
from earmark.errors import RegistryConflictError
from helpers.browser import open_page, requires_chromium
from helpers.cli import read_comparison_rows, read_lineage, run_cli
from helpers.processes import serve_model
from helpers.project import read_stored_corpus, run_stages, write_decisions
from helpers.runs import DEFAULT_TITLES
from helpers.templates import EVALUATION_CLIPS, MARKUP_SCENE, MISLABELLED_FILE

pytestmark = requires_chromium
expect.set_options(timeout=60_000)


@contextmanager
def run_mlflow_ui(root):
    """Yield the URL that `earmark ui` prints."""
    command = ["earmark", "ui", "--no-browser"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_review_page_records_decisions_that_relabel_applies(mislabelled_project, tmp_path):
    decisions_path = tmp_path / "decisions.csv"
    page_errors = []
    run_cli("review")
    with open_page() as page:
        page.on("pageerror", lambda error: page_errors.append(error))
        page.goto((mislabelled_project / "review/index.html").as_uri())
        cards = page.locator("article")
        expect(cards.first).to_contain_text(MISLABELLED_FILE)
        press_keys(page, "Space")
        page.wait_for_function("document.querySelector('audio').currentTime > 0")
        assert cards.first.locator("audio").evaluate("player => player.duration") == 1
        assert cards.first.locator("img").evaluate("image => image.naturalWidth") > 30

        # Relabel the first clip, keep the second, drop the next two, and undo the last drop.
        press_keys(page, "1", "k", "d", "d", "ArrowUp", "u")
        dropped_file = cards.nth(2).locator(".origin").inner_text().split()[0]

        page.get_by_title(f"{MARKUP_SCENE}, heard as {MARKUP_SCENE}").click()
        card = cards.nth(5)
        card.focus()
        press_keys(page, "r", "ArrowDown", "ArrowDown", "Enter")
        expect(card.locator("output")).to_have_text("Now bus")
        card.get_by_role("button", name="Keep").click()

        run_cli("review")
        page.reload()
        expect(cards.first.locator("output")).to_have_text("Now bus")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download 4 decisions").click()
        download.value.save_as(decisions_path)
        assert page.locator("b").count() == 0  # MARKUP_SCENE stayed text.
    assert page_errors == []

    output = run_cli("data", "relabel", decisions_path)

    assert f"{MISLABELLED_FILE}: park, now bus" in output
    assert "Relabelled 1, dropped 1, kept 2" in output
    assert list(read_stored_corpus(mislabelled_project).dropped) == [dropped_file]


def test_review_page_offers_no_decision_twice_and_plays_no_other_clip(
    mislabelled_project, tmp_path
):
    def read_audio_files():
        return {p.name: p.read_bytes() for p in mislabelled_project.glob("review/clips/*.flac")}

    run_cli("review")
    earlier_audio = read_audio_files()
    with open_page() as page:
        page.goto((mislabelled_project / "review/index.html").as_uri())
        expect(page.locator("article").first).to_contain_text(MISLABELLED_FILE)
        press_keys(page, "1", "d")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download 2 decisions").click()
        download.value.save_as(tmp_path / "mine.csv")
        run_cli("data", "relabel", tmp_path / "mine.csv")
        correction = write_decisions(mislabelled_project, f"{MISLABELLED_FILE},park,")
        run_cli("data", "relabel", correction)
        run_stages(mislabelled_project)
        run_cli("review")

        page.reload()

        expect(page.locator("article output").first).to_have_text("Was bus")
        expect(page.get_by_role("button", name="Download 0 decisions")).to_be_disabled()
    audio = read_audio_files()
    assert len(audio.keys() & earlier_audio.keys()) > 10
    assert all(audio[name] == earlier_audio[name] for name in audio.keys() & earlier_audio.keys())


def test_upload_page_shows_the_prediction_or_the_error(trained_project):
    clip = EVALUATION_CLIPS[0]
    [scene] = earmark.load("cnn/1").predict(clip)["scene_label"]
    with serve_model(trained_project, "cnn/1") as url, open_page() as page:
        page.goto(url)
        page.locator("input").set_input_files(clip)
        expect(page.get_by_role("status")).to_have_text(scene)
        page.wait_for_function("document.querySelector('audio').duration === 2")
        page.locator("input").set_input_files("params.yaml")
        expect(page.get_by_role("status")).to_contain_text("not audio")


def test_mlflow_ui_shows_the_ranking_the_plots_and_the_alias(trained_project):
    accuracies = {row["title"]: row["accuracy"] for row in read_comparison_rows()}
    with run_mlflow_ui(trained_project) as url, open_page() as page:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        name_column = page.locator(".ag-pinned-left-cols-container")
        expect(name_column.locator("[row-index] a")).to_have_count(4)
        first_title = name_column.locator("[row-index='0'] a").inner_text()
        assert accuracies[first_title] == max(accuracies.values())

        for title in DEFAULT_TITLES:
            link = page.get_by_role("link", name=title, exact=True)
            page.get_by_role("row").filter(has=link).get_by_role("checkbox").first.click()
        runs_url = page.url
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 4 Runs")).to_be_visible()
        expect(page.locator(".parcoords .axis-title").last).to_have_text("accuracy")
        assert "NaN" not in page.locator("body").inner_text()
        expect(page.get_by_text("scene_accuracy/cafe/restaurant").first).to_be_attached()

        page.goto(runs_url)
        page.get_by_role("link", name="CNN", exact=True).click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("pictures", exact=True).click()
        page.get_by_text("confusion.png").click()
        page.wait_for_function(
            "[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 300)"
        )

        page.goto(url.partition("#")[0] + "#/models/cnn")
        expect(page.get_by_text("submission").first).to_be_visible()
        expect(page.get_by_text("The audio is synthetic.").first).to_be_visible()


def confirm_dialog(page, button_name):
    dialog = page.get_by_role("dialog").filter(has=page.get_by_role("button", name=button_name))
    dialog.get_by_role("button", name=button_name).last.click()
    expect(dialog).to_be_hidden()


def test_edits_in_mlflows_pages_hold_in_a_restored_store(trained_project):
    shutil.rmtree(trained_project / "mlruns")
    with run_mlflow_ui(trained_project) as url, open_page() as page:
        origin = url.partition("#")[0]
        page.goto(url)
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name="CNN+", exact=True))
        row.get_by_role("checkbox").first.click()
        page.get_by_role("button", name="Delete").click()
        confirm_dialog(page, "Delete")

        page.goto(f"{origin}#/models/acnn")
        page.get_by_test_id("overflow-menu-trigger").click()
        page.get_by_role("menuitem", name="Delete").click()
        confirm_dialog(page, "Delete")

        page.goto(f"{origin}#/models/cnn/versions/1")
        expect(page.get_by_role("link", name="CNN", exact=True)).to_be_visible()  # its source run
        page.get_by_role("row").filter(has_text="passed").get_by_role("button").last.click()
        confirm_dialog(page, "Confirm")

        # Register the model of `cnn` under the deleted name.
        page.locator("a[href*='/models/m-']").click()
        expect(page.get_by_text("v1", exact=True)).to_be_visible()
        assert "Not registered" not in page.locator("body").inner_text()
        page.get_by_role("button", name="Register model").click()
        page.get_by_role("dialog").get_by_role("combobox").click()
        page.get_by_text("Create New Model", exact=True).click()
        page.get_by_placeholder("Input a model name").fill("acnn")
        confirm_dialog(page, "Register")

    assert {row["system"] for row in read_comparison_rows()} == {"cnn", "acnn", "acnn_plus"}
    assert "gate" not in read_lineage("cnn@submission")["tags"]
    with pytest.raises(RegistryConflictError, match="earmark resolve acnn"):
        read_lineage("acnn/1")
    run_cli("resolve", "acnn", "--keep", "mlflow")
    assert read_lineage("acnn/1")["hashes"] == read_lineage("cnn/1")["hashes"]
