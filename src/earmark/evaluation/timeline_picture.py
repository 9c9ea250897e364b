"""A timeline under its spectrogram. Matplotlib would add a sixth to an export's install."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from earmark.audio.names import printable
from earmark.evaluation.spectrogram import coloured, spectrogram
from earmark.systems.model import Model, Verdict
from earmark.written import replacing_own

WIDTH, HEIGHT, LANE, MARGIN = 1100, 288, 26, 36  # in pixels
BLUE = 33, 102, 172
TICK_SECONDS = 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200


def draw_timeline(path: Path, model: Model, file: Path, verdicts: Sequence[Verdict]) -> None:
    rate, seconds = model.clip_format.sample_rate, verdicts[-1]["stop"]
    scenes, font = sorted({v["scene_label"] for v in verdicts}), ImageFont.load_default(14)
    left = int(min(max(map(font.getlength, [*scenes, "000.0 kHz"])), 400)) + 20
    top = MARGIN + HEIGHT + 8
    bottom = top + LANE * len(scenes)
    image = Image.new("RGB", (left + WIDTH + MARGIN, bottom + MARGIN), "white")
    sound = coloured(spectrogram(model.windows(file), rate, (0, seconds), WIDTH))
    image.paste(sound.resize((WIDTH, HEIGHT)), (left, MARGIN))
    draw = ImageDraw.Draw(image, "RGBA")

    def write(text: object, x: float, y: float, anchor: str) -> None:
        draw.text((x, y), " ".join(printable(text).split()), "black", font, anchor)

    def place(time: float) -> float:
        return left + WIDTH * time / seconds

    write(f"{model.system.title} on {file.name}", left, MARGIN / 2, "lm")
    write(f"{rate / 2000:g} kHz", left - 8, MARGIN, "rt")
    for lane, scene in enumerate(scenes):
        write(scene, left - 8, top + LANE * (lane + 0.5), "rm")
    for verdict in verdicts:
        y, opacity = top + LANE * scenes.index(verdict["scene_label"]), verdict["probability"]
        corners = place(verdict["start"]), y + 2, place(verdict["stop"]), y + LANE - 2
        draw.rectangle(corners, (*BLUE, int(55 + 200 * opacity)))
    step = next((step for step in TICK_SECONDS if seconds <= 12 * step), TICK_SECONDS[-1])
    unit, size = ("h", 3600) if step >= 3600 else ("min", 60) if step >= 60 else ("s", 1)
    for time in np.arange(0, seconds + 1e-6, step).tolist():
        draw.line((place(time), bottom, place(time), bottom + 5), "black")
        write(f"{time / size:g} {unit}", place(time), bottom + 9, "mt")
    with replacing_own(path) as draft:
        image.save(draft, "PNG")
