"""Where a dataset came from and how it was read."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from detbench.base.errors import InputError
from detbench.base.options import Options, about, fields_of, to_plain
from detbench.schema.geometries import Angles, BoxFormat
from detbench.schema.held import Held

Role = Literal["ground_truth", "detections"]
FROM_TRUTH = "ground-truth"


class ReadOptions(Options):
    """The options that the core applies to every format."""

    classes: Annotated[Any, about("Names for numeric classes: a list, a mapping, a file, or ground-truth.")] = None
    first_class: Annotated[int | None, about("Subtracted from the class numbers before anything else.")] = None
    split: Annotated[str | None, about("The split of a dataset that has several. Default: val.")] = None
    rename: Annotated[dict[int | str, int | str] | None, about("Old name to new name; several may merge.")] = None
    images: Annotated[Path | None, about("A folder of images, read for names and sizes only.")] = None
    image_set: Annotated[Path | None, about("A file that lists the images to keep.")] = None
    image_attributes: Annotated[Path | None, about("A CSV file: image names or ids, and columns for `slices`.")] = None
    box_format: Annotated[BoxFormat | None, about("Where the file departs from its format's own.")] = None
    normalized: Annotated[bool | None, about("Whether coordinates are fractions of the image.")] = None
    encoding: Annotated[str | None, about("For text that is not UTF-8 and has no byte-order mark.")] = None
    unknown_images: Annotated[
        Literal["error", "drop", "background"], about("For detections on images that the ground truth lacks.")
    ] = "error"
    duplicates: Annotated[
        Literal["auto", "keep", "drop"], about("For rows that repeat exactly. auto keeps a few, and stops at many.")
    ] = "auto"
    bad_boxes: Annotated[
        Literal["error", "drop", "flip"], about("For a negative width or height, which stops ground truth.")
    ] = "error"
    area: Annotated[
        Literal["auto", "stored", "box", "shape"],
        about("Which area puts an object in a size range. auto: the stored one, but stop if it is impossible."),
    ] = "auto"
    crowds: Annotated[Literal["ignore", "count"], about("count makes ordinary objects of crowds.")] = "ignore"
    missing_shapes: Annotated[
        Literal["error", "box", "drop", "ignore"], about("For rows that lack the mask or other shape being scored.")
    ] = "error"
    angles: Annotated[Angles | None, about("The unit and direction of the angle in five-number boxes.")] = None
    image_ids: Annotated[Literal["auto", "names"], about("With names, bare image ids are taken for file names.")] = (
        "auto"
    )


@dataclass(frozen=True)
class Origin:
    path: Path | None = None
    """None for arrays, and for an object in memory."""
    format: str | None = None
    role: Role | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    format_options: Options = field(default_factory=Options)
    score_advice: str = ""
    region_classes: tuple[str, ...] = ()
    lacks_scores: bool = False
    """Whether the detections had no scores, and were each given 1."""
    format_stated: bool = field(default=False, compare=False)
    section: str = ""
    """Where its options are set, if not under its role: `source`, `against`."""
    shapes: frozenset[str] = frozenset()
    """The keys of `Dataset.shapes` that the reader is asked for."""
    attributes: bool = False
    """Whether the reader is asked for what no metric needs: further `extras`, image attributes and `metadata`."""
    only_scored: bool = field(default=False, compare=False)
    """Whether the rows are read just to be scored. A mask that no figure depends on then need not be checked."""
    ground_truth: "Origin | None" = field(default=None, repr=False, compare=False)
    """For detections that are read to be scored: where their ground truth came from."""
    split: str | None = None
    """The split that was read."""
    splits: tuple[str, ...] = ()
    """Every split that the dataset has."""
    listed_images: tuple[str, ...] = field(default=(), repr=False)
    files_read: frozenset[str] = field(default=frozenset(), repr=False)
    piped: bytes | None = field(default=None, repr=False, compare=False)
    """What came through the path, if that is a pipe. It is kept because files may be read more than once."""
    held: Held | None = field(default=None, repr=False)
    """What was given in place of a path."""

    @property
    def has_reader(self) -> bool:
        """Whether it is files or an object. Unlike arrays, those take options and can be read again."""
        return self.path is not None or self.held is not None

    @property
    def side(self) -> str:
        """The key under which it was given."""
        return self.section or self.role or "source"

    def __str__(self) -> str:
        if self.held:
            return f"{self.side.replace('_', ' ')} ({self.held.kind})"
        return str(self.path or (self.role or "arrays").replace("_", " "))

    def stated(self) -> dict[str, Any]:
        """The path, the format and every option that is not at its default, as a config would have them."""
        stated: dict[str, Any] = {"path": self.path, "format": self.format} if self.path else {}
        if self.held:
            stated = {"object": self.held.kind, "format": self.format}
        for options in (self.options, self.format_options):
            defaults = {option.name: option.default for option in fields_of(type(options))}
            stated |= {
                name: value for name, value in msgspec.structs.asdict(options).items() if value != defaults[name]
            }
        if self.split is not None:
            stated["split"] = self.split
        plain: dict[str, Any] = to_plain(stated)
        return plain

    def with_split(self, split: str) -> "Origin":
        """For reading another split of the same dataset."""
        return replace(self, options=msgspec.structs.replace(self.options, split=split))

    def config_key(self, option: str) -> str:
        """`detections.box_format`. Arrays and `load` have no section."""
        section = self.section or (self.role if self.has_reader else None)
        return f"{section}.{option}" if section else option

    def setting(self, key: str, value: object = None) -> str:
        """A setting as it is typed in a config: `detections.box_format: xyxy`."""
        text = str(value).lower() if isinstance(value, bool) else value
        return f"`{self.config_key(key)}`" if value is None else f"`{self.config_key(key)}: {text}`"

    def error(
        self, cause: str, remedy: str, option: str, value: object = None, *, code: str = "", place: object = None
    ) -> InputError:
        """An error whose remedy is an option of this side, for which `{setting}` stands in `remedy`."""
        remedy = remedy.replace("{setting}", self.setting(option, value), 1)
        return InputError(cause, code, place=place or self, remedy=remedy, setting=self.config_key(option))
