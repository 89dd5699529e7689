"""Settles which format a path is in, and finds what another format has there for other images."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from detbench.base.errors import InputError
from detbench.base.image_names import IMAGE_SUFFIXES, image_stem
from detbench.base.options import Options
from detbench.base.wording import counted, examples
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.hooks.source import Source, file_stem
from detbench.schema.notes import Note
from detbench.schema.origin import Origin, ReadOptions

RESULT_JSON = re.compile(r'\s*\{\s*"schema":\s*\d+,\s*"(metrics|source|formats|candidate|ranking|agrees)"')
"""Matches the start of what `--json` writes."""
MOST_PROBES = 20  # files, for each format and folder


class LeftOut(NamedTuple):
    """Annotations in another format, for images that the chosen format does not have."""

    format: str
    images: list[str]

    def __str__(self) -> str:
        return f"{self.format} annotations for {counted(len(self.images), 'other image')} ({examples(self.images)})"


def claims_on(origin: Origin, registry: Registry) -> tuple[list[Registered[Format]], list[str]]:
    """The formats that take the path for their own, and a sentence on each that failed to look.

    Subfolders count only if nothing claims the folder itself: a YOLO dataset may keep the XML that it was made from.
    """
    source = Source(origin, subfolders=False)
    claims, crashes = source.read_plain(lambda: claims_of(source, registry))
    if not claims and origin.path and origin.path.is_dir():
        return claims_of(Source(origin), registry)
    return claims, crashes


def claims_of(source: Source, registry: Registry) -> tuple[list[Registered[Format]], list[str]]:
    return claims_by(lambda format: format.recognize and format.recognize(source), registry)


def claims_by(recognizes: Callable[[Format], object], registry: Registry) -> tuple[list[Registered[Format]], list[str]]:
    claims, crashes = [], []
    for entry in registry.formats:
        try:
            if recognizes(entry.item):
                claims.append(entry)
        except Exception as error:  # One plugin's stumble over another's files must not stop the run.
            crashes.append(f"{entry} failed to look at it: {error}")
    return claims, crashes


def best_claim(
    origin: Origin, claims: list[Registered[Format]], crashes: list[str], registry: Registry
) -> Registered[Format]:
    """Takes what `claims_on` returns."""
    highest = max((entry.item.priority for entry in claims), default=0)
    claims = [entry for entry in claims if entry.item.priority == highest]
    if len(claims) == 1:
        return claims[0]

    names = ", ".join(entry.item.name for entry in claims or registry.formats if entry.item.reads_files or claims)
    if claims:
        remedy = f"Set {{setting}} to one of: {names}."
        raise origin.error("could be in several formats.", remedy, "format", code="unknown-format")
    source = Source(origin)
    head = source.read_plain(lambda: source.head() if source.path.is_file() else None)
    if head and RESULT_JSON.match(head):
        remedy = "Give the boxes themselves. A stored result can be the baseline of `detbench compare`."
        raise origin.error("holds figures that detbench stored.", remedy, "path", code="stored-result")
    if head is not None and not head.strip():
        raise InputError("the file is empty.", code="bad-file", place=origin, remedy="Write or copy it again.")
    if origin.role == "detections" and source.files(*IMAGE_SUFFIXES) and not source.files_below(".json", ".txt"):
        remedy = "Have the detector save its boxes, as `yolo val` does with `save_json=True`, or check {setting}."
        raise origin.error("holds pictures, but no detections.", remedy, "path", code="unknown-format")
    failures = "".join(f" Note that {text}" for text in [*crashes, *(note.message for note in registry.failures)])
    remedy = f"Check the path, or set {{setting}} to one of: {names}.{failures}"
    raise origin.error("the format is not recognised.", remedy, "format", code="unknown-format")


def recognize(origin: Origin, registry: Registry) -> Registered[Format]:
    return best_claim(origin, *claims_on(origin, registry), registry)


def require_one_format(origin: Origin, claims: list[Registered[Format]], registry: Registry) -> None:
    """For a format that was recognised, not stated."""
    if other := next(_left_out(origin, claims, registry), None):
        remedy = (
            "To use all the images, convert one kind to the other. "
            f"To use one kind only, set {{setting}} to {origin.format} or {other.format}."
        )
        raise origin.error(f"holds {origin.format} files, and {other}.", remedy, "format", code="unknown-format")


def left_out_notes(origin: Origin, registry: Registry) -> list[Note]:
    """For a format that was stated."""
    if not (origin.format_stated and origin.path and origin.path.is_dir()):
        return []
    reading = f"{origin} is read as {origin.format}"
    return [
        Note.of("other-format", len(other.images), "image", f"{reading}, which leaves out {other}.")
        for other in _left_out(origin, claims_on(origin, registry)[0], registry)
    ]


def _left_out(origin: Origin, claims: list[Registered[Format]], registry: Registry) -> Iterator[LeftOut]:
    chosen = registry.formats.get(str(origin.format))
    rivals = [entry for entry in claims if entry.item is not chosen.item]
    if chosen.item.file_suffix:  # It reads subfolders, so theirs count too.
        rivals += [entry for entry in registry.formats if entry.item.file_suffix and entry not in (chosen, *rivals)]
    if not rivals or not (origin.path and origin.path.is_dir()):
        return
    source = Source(origin, subfolders=bool(chosen.item.file_suffix))
    if (covered := _image_stems(chosen, source)) is None:
        return
    for rival in rivals:
        if rival.item.file_suffix:
            files = source.in_image_set(source.files_below(rival.item.file_suffix))
            others = [file for file in files if file not in source.files_read and _stem(file) not in covered]
            images = sorted(set(map(_stem, _files_in_format(others, rival.item, chosen.item, origin))))
        else:
            plain = replace(origin, options=ReadOptions(encoding=origin.options.encoding))
            stems = _image_stems(rival, Source(replace(plain, format_options=_default_options(rival.item)))) or set()
            # A table that has any of the same images is a by-product, perhaps of a larger dataset.
            is_by_product = rival.item.priority < 0 and not covered.isdisjoint(stems)
            images = [] if is_by_product else sorted(stems - covered)
        if images:
            yield LeftOut(rival.item.name, images)


def _default_options(rival: Format) -> Options:
    try:
        return rival.options()
    except TypeError:  # It has a required option, so reading it will fail.
        return Options()


def _stem(file: str) -> str:
    return image_stem(file_stem(file))


def _image_stems(entry: Registered[Format], source: Source) -> set[str] | None:
    """None if the format cannot say which images it has."""
    if entry.item.file_suffix:
        return set(map(_stem, source.files_below(entry.item.file_suffix)))
    try:
        names = entry.item.read(source, source.origin.format_options).images.names
    except Exception:  # If this is the chosen format, reading it in earnest will say why.
        return None
    return None if names is None else set(map(image_stem, names))


def _files_in_format(files: list[str], rival: Format, chosen: Format, origin: Origin) -> Iterator[str]:
    """Judges each folder by its first few files. An empty file holds no annotation."""
    by_folder: dict[str, list[str]] = {}
    for file in files:
        by_folder.setdefault(os.path.dirname(file), []).append(file)
    for siblings in by_folder.values():
        probes = (Source(replace(origin, path=Path(file))) for file in siblings[:MOST_PROBES])
        if any(_recognizes(rival, probe) and not _recognizes(chosen, probe) for probe in probes):
            yield from siblings


def _recognizes(item: Format, probe: Source) -> bool:
    try:
        return bool(item.recognize and probe.head().strip() and item.recognize(probe))
    except Exception:
        return False
