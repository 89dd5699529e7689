"""`COCO`, whose dicts are built only when somebody looks at them. From then on, they alone count."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import is_
from typing import Any

import msgspec
import numpy as np
from pycocotools import coco as pycocotools_coco

from detbench.base.errors import ArrayError
from detbench.base.processes import helpers_kept
from detbench.cocoapi.records import Record, required
from detbench.cocoapi.results import require_known_images
from detbench.cocoapi.sources import JsonFile, ResultFile, Source, TruthFile, results_source
from detbench.schema.catalogs import Key

DICTS = frozenset({"dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"})


class COCO(pycocotools_coco.COCO):  # type: ignore[misc]
    """Ground truth or results in COCO's form. `annotation_file` is a path, or the dict that such a file holds."""

    _source: Source | None = None
    _from_results = False

    def __init__(self, annotation_file: str | os.PathLike[str] | Record | None = None) -> None:
        if isinstance(annotation_file, str | os.PathLike):
            self._open(JsonFile(annotation_file))
        elif isinstance(annotation_file, dict):
            self._fill(annotation_file)
        elif annotation_file is None:
            super().__init__()
        else:
            raise ArrayError(f"`COCO` takes a path or a dict, not {type(annotation_file).__name__}.")

    def _open(self, file: JsonFile) -> None:
        try:
            self._source = TruthFile(file)
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError):
            self._fill(file.decoded(dict))
        if type(self).createIndex is not COCO.createIndex:  # A subclass may index more, and expects that at once.
            self._build_dicts()

    def _fill(self, document: Record) -> None:
        self._source = None
        super().__init__()
        self.dataset = document
        self.createIndex()

    def _build_dicts(self) -> None:
        if self._source is not None:
            self._fill(self._source.document())

    def __getattr__(self, name: str) -> Any:
        if name in DICTS:
            self._build_dicts()
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in DICTS:
            self._build_dicts()
        object.__setattr__(self, name, value)

    def __copy__(self) -> "COCO":
        """Shallow copies share their dicts, so these must exist."""
        self._build_dicts()
        copied = object.__new__(type(self))
        copied.__dict__.update(vars(self))
        return copied

    def createIndex(self) -> None:
        """Indexes `dataset`. Call it after adding or removing annotations, images or categories."""
        annotations, images, categories = (self.dataset.get(key, []) for key in ("annotations", "images", "categories"))
        self.anns, self.imgs, self.cats = (
            dict(zip(required(records, "id"), records, strict=True)) for records in (annotations, images, categories)
        )
        self.imgToAnns = _grouped(zip(required(annotations, "image_id"), annotations, strict=True))
        self.catToImgs = _grouped(
            (annotation["category_id"], annotation["image_id"])
            for annotation in annotations
            if "category_id" in annotation
        )

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> Any:
        if _is_empty(imgIds) and _is_empty(catIds):
            return list(images_of(self))
        return super().getImgIds(imgIds, catIds)

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> Any:
        if isinstance(self._source, TruthFile) and all(map(_is_empty, (catNms, supNms, catIds))):
            return list(self._source.category_ids)
        # pycocotools would look for each name inside a lone string, and so find "car" in "carrot".
        names, parents = ([given] if given and isinstance(given, str) else given for given in (catNms, supNms))
        return super().getCatIds(names, parents, catIds)

    def loadAnns(self, ids: Any = ()) -> Any:
        return super().loadAnns(_listed(ids))

    def loadCats(self, ids: Any = ()) -> Any:
        return super().loadCats(_listed(ids))

    def loadImgs(self, ids: Any = ()) -> Any:
        return super().loadImgs(_listed(ids))

    def loadRes(self, resFile: Any) -> "COCO":
        """Results on this ground truth: a path, a list of dicts, or an array of (detections, 7)."""
        with helpers_kept():
            source = results_source(self, resFile)
            truth = source_of(self)
            if isinstance(truth, TruthFile) and isinstance(source, ResultFile) and source.has_only_boxes:
                truth.file.dataset("box")  # It will be needed, and the helper processes are running now.
        require_known_images(source.image_ids, images_of(self))
        results = COCO.__new__(COCO)
        results._source = source
        results._from_results = True
        return results


def _grouped(pairs: Iterable[tuple[Key, Any]]) -> defaultdict[Key, list[Any]]:
    groups = defaultdict(list)
    for key, member in pairs:
        groups[key].append(member)
    return groups


def _is_empty(given: Any) -> bool:
    return isinstance(given, list | tuple) and not given


def _listed(ids: Any) -> Any:
    return [ids] if isinstance(ids, str | np.generic) else ids


# These also take the objects of pycocotools itself, as made before `install()`.


def source_of(coco: Any) -> Source | None:
    return coco._source if isinstance(coco, COCO) else None


def images_of(coco: Any) -> Mapping[Key, Record]:
    """For reading only."""
    source = source_of(coco)
    images: Mapping[Key, Record] = source.images if isinstance(source, TruthFile) else coco.imgs
    return images


def annotations_on(coco: Any, image_ids: Iterable[Key]) -> list[Record]:
    """Those that `imgToAnns` lists, as `anns` has them. Where several share an id, each stands for itself."""
    by_image = coco.imgToAnns
    listed = list(chain.from_iterable(by_image.get(key, ()) for key in image_ids))
    indexed = list(map(coco.anns.get, required(listed, "id")))
    if all(map(is_, listed, indexed)):
        return listed
    uses = Counter(annotation["id"] for annotation in chain.from_iterable(by_image.values()))
    return [
        annotation if uses[annotation["id"]] > 1 else replacement
        for annotation, replacement in zip(listed, indexed, strict=True)
        if replacement is not None
    ]
