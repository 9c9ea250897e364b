"""The review page: lists of clips to hear, each cut to its top so that the page stays quick."""

import io
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.clips import Window
from earmark.evaluation.scores import Predictions
from earmark.evaluation.spectrogram import coloured, spectrogram
from earmark.evaluation.spreadsheet import csv_text
from earmark.evaluation.suspects import doubt

PAGE = Path(__file__).with_name("page")
SUSPECTS, GROUPS, IN_A_GROUP = 200, 12, 10
IN_ALL_CELLS, IN_A_CELL = 500, 20


@dataclass(frozen=True)
class Review:
    clips: Predictions
    log_probabilities: np.ndarray
    scenes: list[str]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.searchsorted(self.scenes, self.clips.scene_label)

    @cached_property
    def doubts(self) -> np.ndarray:
        return doubt(self.log_probabilities, self.labels)

    @cached_property
    def order(self) -> np.ndarray:
        """The likeliest error first. A clip that several folds test stands once."""
        ranked = np.argsort(-self.doubts, kind="stable")
        return ranked[np.sort(np.unique(self.clips.filename[ranked], return_index=True)[1])]

    def suspects_csv(self) -> str:
        clips = self.clips.subset(self.order)
        columns = clips.filename, clips.scene_label, clips.predicted, self.doubts[self.order]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return csv_text([("filename", "scene_label", "predicted", "score"), *rows])

    @cached_property
    def lists(self) -> dict[str, Any]:
        return {
            "suspects": self.order[:SUSPECTS].tolist(),
            "cells": self._cells(),
            "locations": self._worst(self.clips.identifier),
            "devices": self._worst(self.clips.device) if len(set(self.clips.device)) > 1 else [],
        }

    @cached_property
    def shown(self) -> list[int]:
        groups = [g for name in ("cells", "locations", "devices") for g in self.lists[name]]
        return sorted({*self.lists["suspects"], *(n for group in groups for n in group["clips"])})

    def html(self, facts: Mapping[str, Any]) -> str:
        clips = {number: self._described(number) for number in self.shown}
        data = {**facts, **self.lists, "scenes": self.scenes, "clips": clips}
        # With no "<" in it, no label or file name can end the script.
        parts = {"data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")}
        parts |= {kind: _page_file(kind) for kind in ("css", "js")}
        return _page_file("html").format(**parts)

    def _described(self, number: int) -> dict[str, Any]:
        probabilities = np.exp(self.log_probabilities[number])
        likeliest = np.argsort(-probabilities)[:3].tolist()
        return {
            "filename": self.clips.filename[number],
            "location": self.clips.identifier[number],
            "device": self.clips.device[number],
            "heard": [[scene, round(float(probabilities[scene]), 3)] for scene in likeliest],
        }

    def _cells(self) -> list[dict[str, Any]]:
        members = self._grouped(self.labels * len(self.scenes) + self.log_probabilities.argmax(1))
        sizes = np.array([len(own) for own in members.values()])
        each = max(
            (n for n in range(IN_A_CELL + 1) if np.minimum(sizes, n).sum() <= IN_ALL_CELLS),
        )
        largest = sorted(members, key=lambda cell: -len(members[cell]))[:IN_ALL_CELLS]
        shown = dict.fromkeys(largest, max(each, 1))
        return [
            {
                "at": divmod(cell, len(self.scenes)),
                "count": len(own),
                "clips": own[: shown.get(cell, 0)],
            }
            for cell, own in members.items()
        ]

    def _worst(self, names: np.ndarray) -> list[dict[str, Any]]:
        members, is_wrong = self._grouped(names), ~self.clips.correct
        wrong = {name: int(is_wrong[own].sum()) for name, own in members.items()}
        # One imagined right clip keeps a lone mistake below a run of them.
        ranked = sorted(members, key=lambda name: -wrong[name] / (len(members[name]) + 1))
        return [
            {
                "name": n,
                "count": len(members[n]),
                "wrong": wrong[n],
                "clips": members[n][:IN_A_GROUP],
            }
            for n in ranked[:GROUPS]
            if wrong[n]
        ]

    def _grouped(self, keys: np.ndarray) -> dict[Any, list[int]]:
        members = defaultdict(list)
        for number, key in zip(self.order.tolist(), keys[self.order].tolist(), strict=True):
            members[key].append(number)
        return members


def spectrogram_jpeg(window: Window, rate: int) -> bytes:
    span = window.start, window.start + len(window.waveform) / rate
    coloured(spectrogram([window], rate, span, 480)).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _page_file(kind: str) -> str:
    return (PAGE / f"review.{kind}").read_text(encoding="utf-8")
