"""A conversion in two steps: everything is read and checked, and then it is written."""

import filecmp
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detbench.api.convert import Conversion
from detbench.api.convert.changes import repair
from detbench.api.convert.ground_truth import may_be_detections, require_detections
from detbench.api.convert.images import is_image
from detbench.api.convert.joining import in_classes, joined, renumbered, require_standalone
from detbench.api.convert.loss import (
    Content,
    added_box_notes,
    catalog_content,
    loss_notes,
    row_content,
    unread_shape_notes,
)
from detbench.api.convert.record import record_of, write_record
from detbench.api.convert.shapes import fitted, without_redundant_shapes
from detbench.api.convert.sources import read_source, read_stated, split_source
from detbench.api.convert.splits import one_split_error, read_splits
from detbench.api.convert.target import Target, parse_target, require_annotations, require_usable
from detbench.base.errors import ArrayError, InputError, default_code
from detbench.base.options import resolve_path, working_folder
from detbench.base.wording import examples, quoted
from detbench.base.writing import staged, unwritable
from detbench.check.misread import check_alone
from detbench.check.roles import check_sizes
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress, Source
from detbench.read.class_names import read_class_names
from detbench.read.image_sizes import with_header_sizes
from detbench.report.json_output import write_json
from detbench.report.protection import (
    ANOTHER_PATH,
    OutputPath,
    files_of,
    output_file,
    protect_inputs,
    require_not_input,
)
from detbench.schema.catalogs import Images
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.target import Written


class Job(NamedTuple):
    dataset: Dataset
    contents: list[Content]
    target: Target
    inputs: list[str | Path | None]

    def run(self, json_path: OutputPath = None) -> Conversion:
        if json_file := output_file(json_path):
            protect_inputs([json_file], self.inputs, self.target.registry)
            if Path(os.path.realpath(json_file)).is_relative_to(os.path.realpath(self.target.path)):
                cause = "is in the destination, among the annotations."
                raise InputError(cause, place=json_file, remedy="Give --json another path.")
        conversion = self._write()
        write_json(conversion, json_file)
        return conversion

    @default_code("not-writable")
    def _write(self) -> Conversion:
        target = self.target
        notes = [*target.registry.failures, *self.dataset.notes]
        writes_detections = may_be_detections(self.dataset)
        if os.path.isdir(target.path):
            from detbench.api.convert.overlay import lay_over

            with unwritable(target.path):
                notes += lay_over(target, self.write_draft, self.inputs, writes_detections)
        else:
            notes += self._write_whole(writes_detections)
        if target.format.review and not writes_detections:
            with target.entry.attribute_errors(f"looking at {target.path}"):
                notes += target.format.review(Source(Origin(target.path)), target.options)
        return Conversion(target.path, target.format.name, self.dataset, notes)

    def _write_whole(self, writes_detections: bool) -> Sequence[Note]:
        """A file, or a folder that does not exist yet."""
        path = self.target.path
        require_not_input([path], self.inputs)
        with staged(path) as draft:
            written = self.write_draft(draft)
            if draft.is_dir():
                if os.path.exists(path):
                    raise InputError("is a file, but this format is a folder.", place=path, remedy=ANOTHER_PATH)
                write_record(draft, record_of(draft, self.target.format.name))
            elif os.path.isfile(path):
                require_annotations(self.target)
                if writes_detections and path.stat().st_size and not filecmp.cmp(path, draft, shallow=False):
                    require_detections(path, self.target)
        return written.notes

    def write_draft(self, draft: Path) -> Written:
        target = self.target
        format = target.format
        assert format.write is not None
        with _explained(self.dataset):
            dataset, shape_notes = fitted(self.dataset, format.stores, target.written_shapes)
        with target.entry.attribute_errors(f"writing {target.path}"), unwritable(target.path), _explained(dataset):
            returned = format.write(dataset, draft, *([target.options] if format.write_options else []))
            if not draft.exists():
                raise ArrayError("it wrote nothing")
        written = returned if isinstance(returned, Written) else Written()
        stored = set(format.stores) - set(written.lost)
        notes = [
            *written.notes,
            *(note for kind, changes in shape_notes.items() if kind in stored for note in changes),
            *unread_shape_notes(dataset, target.written_shapes & stored),
            *added_box_notes(dataset, draft, target, written.splits),
            *loss_notes(self.contents, format.name, stored),
        ]
        return written._replace(notes=notes)


@contextmanager
def _explained(dataset: Dataset) -> Iterator[None]:
    """Words two troubles that any writer may meet."""
    try:
        yield
    except UnicodeEncodeError as error:
        near = quoted(error.object[max(error.start - 30, 0) : error.end + 30])
        cause = f"a name is not valid text, near {near}."
        raise InputError(cause, place=dataset.origin, remedy="Rename it.") from error
    except InputError as error:  # Detections seldom have image sizes, and writers do not know the usual cure.
        if dataset.score is not None and dataset.origin.has_reader and np.isnan(dataset.images.known_sizes()).all():
            advice = "For detections, `source.ground_truth` supplies image sizes and names."
            error.remedy = f"{error.remedy} {advice}".strip()
        raise


def prepare(
    source: object,
    stated_target: Mapping[str, Any],
    registry: Registry,
    force: bool = False,
    checks: bool = True,
    progress: Progress | None = None,
) -> Job:
    target = parse_target(stated_target, registry, force)
    repair(target.path)
    require_usable(target)
    options = target.options
    drop = options.unknown_classes == "drop"
    stated, stated_truth = split_source(source)
    truths = {"source": stated_truth, "target": options.ground_truth}
    truths = {side: given for side, given in truths.items() if given is not None}

    dataset = stated if isinstance(stated, Dataset) else _read(stated, bool(truths), target, progress)
    inputs = [*files_of(dataset), *registry.plugin_files]
    for side, given in truths.items():
        truth = read_stated(given, f"{side}.ground_truth", "ground_truth", registry, progress)
        inputs += files_of(truth)
        dataset = joined(dataset, truth, registry, checks, take_classes=side == "target", drop=drop)
    require_standalone(dataset)
    if not isinstance(stated, Dataset) and not truths:
        dataset = _checked_alone(dataset, checks)

    if (classes := options.classes) is not None:
        if isinstance(classes, str | os.PathLike):
            inputs.append(classes := resolve_path(classes, "target.classes", working_folder))
        dataset = in_classes(dataset, read_class_names(classes, Source(Origin(section="target"))), drop)
    if options.first_class:
        dataset = renumbered(dataset, options.first_class)

    dataset = without_redundant_shapes(dataset)
    contents = list(row_content(dataset, target.wanted_shapes))
    if not truths or dataset.score is None:  # Otherwise the images and classes are the ground truth's, and stay there.
        contents += catalog_content(dataset)
    images = _with_extensions(with_header_sizes(dataset.images), options.image_extension)
    return Job(replace(dataset, images=images), contents, target, inputs)


def _read(stated: Mapping[str, Any], has_truth: bool, target: Target, progress: Progress | None) -> Dataset:
    # All shapes or none, unless the user chose: to a reader, a single kind says what ambiguous rows hold.
    shapes = target.wanted_shapes if target.written_shapes else frozenset()
    attributes = any(entry.startswith(("extras", "metadata")) for entry in target.format.stores)
    if target.options.keeps_splits() and not has_truth:
        dataset = read_splits(stated, target.registry, progress, shapes, attributes)
    else:
        dataset = read_source(stated, has_truth, target.registry, progress, shapes, attributes)
    # Scoring defaults to the validation split, but a conversion that did so would lose the others.
    origin = dataset.origin
    if len(origin.splits) > 1 and origin.options.split is None and origin.split is not None:
        raise one_split_error(origin)
    return dataset


def _checked_alone(dataset: Dataset, checks: bool) -> Dataset:
    """What can be seen of a misreading in the files alone."""
    origin = dataset.origin
    if checks and len(dataset):
        check_alone(dataset)
    if checks and dataset.score is None:
        check_sizes(dataset)
    if len(rows := np.flatnonzero(dataset.outside_image())):
        note = Note.of(
            "boxes-astray", len(rows), "box", "Written as they are: {count} inside out or well outside the image.",
            place=dataset.place(int(rows[0])), setting=origin.config_key("box_format"),
            remedy=f"If that is a misreading, set {origin.setting('box_format')}.",
        )  # fmt: skip
        dataset = dataset.noted(note)
    if dataset.classes.names is None and len(dataset):
        cause = f"The classes are bare numbers ({examples(dataset.classes.keys)}), and are written as such."
        remedy = f"{origin.setting('classes')} or {origin.setting('ground_truth')} gives them names."
        key = origin.config_key("classes")
        note = Note.of("classes-unnamed", len(dataset.classes), "class", cause, remedy=remedy, setting=key)
        dataset = dataset.noted(note)
    return dataset


def _with_extensions(images: Images, stated: str | None) -> Images:
    """Formats with a file an image know only its stem. The image file's own extension goes before the stated one."""
    if images.names is None or not (stated or images.files):
        return images
    default = f".{stated.lstrip('.')}" if stated else ""
    names = [
        name if is_image(name) else name + (file.suffix if file else default)
        for name, file in zip(images.names, images.files or [None] * len(images), strict=True)
    ]
    return replace(images, names=names)
