"""Take locations from file names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from earmark.corpus.recordings import Recording, RecordingSet
from earmark.errors import UsageError, some

NAMING_SCHEMES = {
    "DCASE 2017's file names": r"(?P<location>[a-z]\d{3})_\d+_\d+",  # b020_90_100
    # bus-milan-190-4489-c, and since 2022 with the second before the device
    "TAU's file names": r"[a-z_]+-(?P<location>[a-z]+-\d+)-\d+(-\d)?-(?P<device>[abc]|s\d+)",
    "ESC's file names": r"[1-5]-(?P<location>\d+)-[A-Z](-\d+)?",  # 1-100032-A-0
}
# Numbers that are a date, year first or last, are no scheme's.
DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-_]?)(?:0[1-9]|1[0-2])\1[0-3]\d|[0-3]\d([-_]?)[0-3]\d\2(?:19|20)\d\d)"
)


def with_locations(corpus: RecordingSet, pattern: str | None, *, insist: bool) -> RecordingSet:
    """Apply the user's pattern, or else fill the gaps from a known naming scheme."""
    recordings = corpus.recordings
    if pattern:
        located = _by_pattern(recordings, pattern, insist)
        return replace(corpus, recordings=located, location_rule="--location-pattern")
    if not (matches := scheme_matches([r.origin or r.filename for r in recordings])):
        return corpus
    [scheme] = {
        name for m in matches if m for name, s in NAMING_SCHEMES.items() if s == m.re.pattern
    }
    rule = corpus.location_rule if any(r.identifier for r in recordings) else scheme
    return replace(
        corpus,
        recordings=tuple(map(_filled, recordings, matches, strict=True)),
        location_rule=rule,
    )


def add_inherited_locations(
    corpus: RecordingSet, patterns: Sequence[str], *, as_aliases: bool
) -> RecordingSet:
    """Apply the patterns that an earlier source was read with, wherever they match.

    A file keeps every name that it gets, and any of them links it to a location. The first match
    becomes its identifier, unless `as_aliases` puts the identifier that it already has first.
    """
    if not patterns:
        return corpus
    recordings = []
    unmatched_count = 0
    for recording in corpus.recordings:
        matches = [_match_location(pattern, recording) for pattern in patterns]
        unmatched_count += not any(matches)
        declared = recording.location_names
        candidates = [*declared, *matches] if as_aliases else [*matches, *declared]
        identifier, *aliases = dict.fromkeys(filter(None, candidates)) or [""]
        recordings.append(replace(recording, identifier=identifier, aliases=tuple(aliases)))

    corpus = replace(corpus, recordings=tuple(recordings))
    rule = f"the stored --location-pattern {some(f"'{pattern}'" for pattern in patterns)}"
    if as_aliases:
        return corpus
    if unmatched_count:
        note = f"{unmatched_count} files do not match {rule}."
        corpus = replace(corpus, notes=(*corpus.notes, note))
    return corpus if unmatched_count == len(recordings) else replace(corpus, location_rule=rule)


def scheme_matches(filenames: Sequence[str]) -> list[re.Match[str] | None]:
    """Each name's match with the scheme that most of them follow. Empty if there is none."""
    stems = [PurePosixPath(filename).stem for filename in filenames]
    stems = ["" if DATE.search(stem) else stem for stem in stems]
    for scheme in NAMING_SCHEMES.values():
        matches = [re.fullmatch(scheme, stem) for stem in stems]
        # A few names may look like a scheme by chance, and a few strays must not switch it off.
        if 2 * sum(map(bool, matches)) > len(matches):
            return matches
    return []


def _filled(recording: Recording, match: re.Match[str] | None) -> Recording:
    found = match.groupdict() if match else {}
    return replace(
        recording,
        identifier=recording.identifier or found.get("location", ""),
        device=recording.device or found.get("device", ""),
    )


def _by_pattern(
    recordings: Sequence[Recording], pattern: str, insist: bool
) -> tuple[Recording, ...]:
    locations = [_match_location(pattern, recording) for recording in recordings]
    pairs = list(zip(recordings, locations, strict=True))
    if insist and (missed := [recording.filename for recording, name in pairs if not name]):
        raise UsageError(f"--location-pattern finds no location in {some(missed)}.")
    return tuple(replace(r, identifier=name or r.identifier) for r, name in pairs)


def _match_location(pattern: str, recording: Recording) -> str:
    """Return the location that `pattern` finds in the recording's name, or an empty string."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--location-pattern is not a regular expression: {error}.") from error
    filename = recording.origin or recording.filename
    match = expression.search(filename if "/" in pattern else PurePosixPath(filename).name)
    group = expression.groupindex.get("location", min(expression.groups, 1))
    return (match and match[group]) or ""
