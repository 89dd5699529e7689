"""Runs a reader, then applies the options that are common to all formats."""

from contextlib import suppress
from dataclasses import replace

from detbench.base.errors import ArrayError, InputError, default_code
from detbench.hooks.format import Format
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress, Source
from detbench.read.announcing import announce
from detbench.read.class_names import read_class_names
from detbench.read.class_options import with_class_options
from detbench.read.formats_below import notes_on_subfolders
from detbench.read.image_options import waits_for_truth, with_image_folder, within_image_set
from detbench.read.recognise import left_out_notes
from detbench.read.row_options import largest_area, shapes_to_compare, with_box_options, with_row_options
from detbench.read.unfinished import require_files_finished, require_finished
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH, Origin
from detbench.schema.plan import Plan


@default_code("bad-file")
def read_dataset(origin: Origin, registry: Registry, progress: Progress | None = None) -> Dataset:
    source = Source(origin, progress)
    dataset = source.read_plain(lambda: _read_with_options(source, registry))
    announce(progress, dataset)
    dataset = with_row_options(dataset)
    if unread := shapes_to_compare(dataset):
        with suppress(InputError):  # A fault in shapes that are not scored must not stop the run.
            return read_dataset(replace(origin, shapes=origin.shapes | unread), registry)
    return dataset


def _read_with_options(source: Source, registry: Registry) -> Dataset:
    dataset = _run_reader(source, registry)
    dataset = with_box_options(dataset, largest_area(dataset))
    return plan_options(Plan.of(dataset), source, registry).apply(dataset)


def call_reader(format: Format, source: Source) -> Dataset:
    origin = source.origin
    if origin.held and format.in_memory:
        return format.in_memory.read(origin.held.snapshot, source, origin.format_options)
    return format.read(source, origin.format_options)


def _run_reader(source: Source, registry: Registry) -> Dataset:
    origin = source.origin
    entry = registry.formats.get(origin.format)
    require_finished([source.path] if origin.path else [])
    with entry.attribute_errors(f"reading {origin}"):
        try:
            dataset = call_reader(entry.item, source)
        except InputError as error:
            if error.code == ArrayError.code and not isinstance(error, ArrayError):
                error.within(origin)  # `from_arrays` knows the row at fault, but not the file.
            raise
        if not isinstance(dataset, Dataset):
            raise ArrayError(f"it returned {type(dataset).__name__}, not a Dataset")
        origin = replace(origin, split=source.split, splits=source.splits)
        dataset = replace(dataset, origin=origin, unread={**source.unread, **dataset.unread})
        dataset.validate()
    return dataset


@default_code("bad-file")
def plan_options(plan: Plan, source: Source, registry: Registry) -> Plan:
    """Adds the options that act on catalogs: `classes`, `first_class`, `rename`, `images` and `image_set`."""
    origin = plan.origin
    options = origin.options
    entry = registry.formats.get(origin.format)
    classes = options.classes
    if classes is None and entry.item.find_classes and origin.path:
        with entry.attribute_errors(f"reading {origin}"):
            classes = entry.item.find_classes(source, origin.format_options)
    if options.split is not None and origin.split is None and not hasattr(origin.format_options, "split"):
        raise origin.error("has no splits.", "Remove {setting}.", "split", code="bad-setting")

    left_out = left_out_notes(origin, registry) or notes_on_subfolders(plan.catalogs, source, registry)
    plan = plan.noted(*left_out)
    if classes != FROM_TRUTH:  # That one is planned with the join.
        plan = with_class_options(plan, None if classes is None else read_class_names(classes, source))
    if options.images:
        plan = with_image_folder(plan, options.images)
    if options.image_attributes:
        from detbench.read.image_attributes import with_image_attributes

        plan = with_image_attributes(plan, options.image_attributes, source)
    listed = tuple(source.image_set or ())
    plan = plan.changed(origin=replace(origin, listed_images=listed, files_read=origin.files_read | source.files_read))
    if listed and not waits_for_truth(plan.catalogs):
        plan = within_image_set(plan)
    if origin.path:
        require_files_finished(plan.catalogs)
    return plan
