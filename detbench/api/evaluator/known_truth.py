"""Ground truth that an evaluator is given beforehand, so that only predictions are streamed."""

import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from detbench.base.errors import InputError
from detbench.base.image_names import image_stem
from detbench.base.wording import examples, quoted
from detbench.read.image_lookup import as_number
from detbench.schema.catalogs import Images, Key, id_order, plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


class KnownTruth:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        images = dataset.images
        self._keys = images.keys if images.ids is None else images.ids
        self._position_of = _positions_by_key(images)

    def checksum(self) -> int:
        """Tells whether two ranks have read the same ground truth."""
        columns = self.dataset.image, self.dataset.label, self.dataset.boxes.values
        return zlib.crc32(b"".join([repr(list(self._keys)).encode(), *(column.tobytes() for column in columns)]))

    def key_of(self, given: Key) -> Key:
        """The ground truth's id or name for an image that is given by its id, its file's name or its stem."""
        position = self._position_of.get(plain_key(given))
        if position is None:
            cause = f"lacks the image {quoted(given)}, or has several so named. It has {examples(self._keys)}."
            remedy = "Give each prediction the id or the file name of its image, from the same split."
            raise InputError(cause, "unknown-images", place=self.dataset.origin, remedy=remedy)
        return self._keys[position]

    def class_names_in_id_order(self) -> list[str]:
        classes = self.dataset.classes
        order = range(len(classes)) if classes.ids is None else id_order(classes.ids)
        return [str(classes.keys[position]) for position in order]

    def on_images(self, keys: Sequence[Key]) -> Dataset:
        """With only these images, in this order, and a note on the others."""
        images = self.dataset.images
        kept = [self._position_of[plain_key(key)] for key in keys]
        new_position = np.full(len(images), -1)
        new_position[kept] = np.arange(len(kept))
        dataset = self.dataset.reindexed("image", new_position, images=images.take(kept))
        if not len(left_out := np.flatnonzero(new_position < 0)):
            return dataset
        names = examples(self._keys[image] for image in left_out.tolist())
        cause = f"Left out {{count}} of the ground truth's {len(images):,}, which update() never got ({names})."
        remedy = "An image in which nothing was detected must be given too, with empty arrays."
        return dataset.noted(Note.of("images-not-given", len(left_out), "image", cause, remedy=remedy))


def _positions_by_key(images: Images) -> dict[Key, int]:
    """An id goes before a name, and a name before a stem. A name that several images share stands for none."""
    names = images.names or ()
    forms: list[Sequence[Key]] = [[image_stem(name) for name in names], names]
    if images.ids is None:
        forms.insert(0, [as_number(name) for name in names])
    position_of: dict[Key, int] = {}
    for form in forms:
        keys = list(map(plain_key, form))
        uses = Counter(keys)
        # Beside ids, a number that is no id is a mistake, even if a file has that name.
        usable = {key for key in keys if uses[key] == 1 and (images.ids is None or isinstance(key, str))}
        position_of |= {key: position for position, key in enumerate(keys) if key in usable}
    return position_of | {plain_key(key): position for position, key in enumerate(images.ids or ())}
