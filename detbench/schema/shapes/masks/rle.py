"""COCO's run-length encoding, for many masks at once.

A mask's counts are the lengths of its runs, background first. In the compressed text, each count from the fourth on is
stored less the one two before it. Each number is cut into groups of five bits, lowest first, with 32 added if more
follow. The last group's top bit is the sign. Adding 48 makes each group a character.
"""

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Ints
from detbench.base.ragged import Ragged, reduce_rows
from detbench.base.sorting import expand_ranges
from detbench.schema.shapes.masks.runs import Runs

Int32s = NDArray[np.int32]
FIRST_CHARACTER = 48
MORE_FOLLOW = 32
GROUP_BITS = 5
MOST_GROUPS = 7  # So many hold any count of an image's pixels.


def decode(text: Ragged) -> Runs:
    """For text that `decode_and_check` has passed."""
    return _decoded(text.flat(), text.length)[0]


def decode_and_check(text: Ragged, image_pixels: Ints) -> tuple[Runs, Flags]:
    """Also says for each mask whether it is sound: its runs are not negative, and add up to its image."""
    characters = text.flat()
    runs, background, last_background = _decoded(characters, text.length)
    covered = np.zeros(len(text), dtype=np.int64)
    covered[runs.count > 0] = runs.stop[np.cumsum(runs.count)[runs.count > 0] - 1]
    sound = (covered + last_background == image_pixels) & (last_background >= 0)
    sound &= characters[np.cumsum(text.length) - 1] < FIRST_CHARACTER + MORE_FOLLOW  # Else a number is cut off.
    if characters.min() < FIRST_CHARACTER or characters.max() >= FIRST_CHARACTER + 2 * MORE_FOLLOW:
        sound &= reduce_rows(np.maximum, characters - FIRST_CHARACTER, text.length) < 2 * MORE_FOLLOW
    foreground = runs.stop - runs.start
    for lengths in (background, foreground, runs.stop):  # A sum that overflows shows as a negative stop.
        if lengths.min(initial=0) < 0:
            sound &= reduce_rows(np.minimum, lengths, runs.count) >= 0
    if not foreground.all():  # Some encoders write empty runs, and they would widen the box.
        is_filled = foreground != 0
        runs = Runs(runs.start[is_filled], runs.stop[is_filled], reduce_rows(np.add, is_filled + 0, runs.count))
    return runs, sound


def _decoded(characters: NDArray[np.uint8], length: Ints) -> tuple[Runs, Int32s, Ints]:
    """The runs, the background before each, and the background after each mask's last."""
    last_character = np.cumsum(length) - 1
    numbers, is_last = _numbers(characters, last_character)
    # A mask with an odd number of counts ends in background. Without that, all counts pair up.
    is_odd = np.bitwise_xor.reduceat(is_last.view(np.uint8), last_character + 1 - length)
    ends_in_background = np.flatnonzero(is_odd)
    is_last[last_character[ends_in_background]] = False
    positions = np.flatnonzero(is_last)
    pairs = numbers.take(positions)  # background and foreground in turn
    run_count = np.diff(np.searchsorted(positions, last_character, side="right"), prepend=0) >> 1
    first_run = np.cumsum(run_count) - run_count
    first = first_run[run_count > 0]
    background = _sums_from(np.sort(np.append(first, first_run[run_count > 1] + 1)), pairs[0::2].copy())
    foreground = _sums_from(first, pairs[1::2].copy())
    stop = _sums_from(first, background + foreground)

    last_background = np.zeros(len(length), dtype=np.int64)
    last_background[ends_in_background] = numbers[last_character[ends_in_background]]
    is_difference = ends_in_background[run_count[ends_in_background] > 1]
    last_background[is_difference] += background[(first_run + run_count - 1)[is_difference]]
    return Runs(stop - foreground, stop, run_count), background, last_background


def _numbers(characters: NDArray[np.uint8], last_character: Ints) -> tuple[Int32s, Flags]:
    """Flags the characters that end a number, and gives that number in their place.

    Nearly all numbers take one or two characters. Narrow arithmetic on every character is quicker than finding those.
    """
    groups = characters - np.uint8(FIRST_CHARACTER)
    goes_on = groups >= MORE_FOLLOW
    goes_on[last_character] = False  # A number that is cut off must not reach into the next mask.
    bits = (groups & 31).view(np.int8)
    short = ((bits ^ 16) - 16).astype(np.int16)  # with the sign
    follows = goes_on[:-1].view(np.int8)
    short[1:] *= follows * 31 + 1
    short[1:] += follows * bits[:-1]
    numbers = short.astype(np.int32)
    is_last = ~goes_on
    longer = np.flatnonzero(goes_on[:-2] & goes_on[1:-1] & is_last[2:]) + 2
    for earlier in range(2, MOST_GROUPS):
        if not len(longer):
            break
        numbers[longer] = (numbers[longer] << GROUP_BITS) + bits[longer - earlier]
        longer = longer[goes_on[longer - earlier - 1]]  # Before the first character comes the last, which ends one.
    return numbers, is_last


def _sums_from(restarts: Ints, steps: Int32s) -> Int32s:
    """Running totals that begin again at each of `restarts`, the first of which is 0. It changes `steps`.

    Summing takes five times as long if `steps` is not contiguous.
    """
    steps[restarts[1:]] -= np.add.reduceat(steps, restarts, dtype=np.int32)[:-1]
    return np.cumsum(steps, out=steps)


def counts_of(runs: Runs, image_pixels: Ints) -> Ragged:
    """Each mask's counts, as plain RLE lists them."""
    last_stop = reduce_rows(np.maximum, runs.stop, runs.count)
    length = 2 * runs.count + (last_stop < image_pixels)
    first = np.cumsum(length) - length
    edges = np.repeat(image_pixels, length)
    edges[expand_ranges(first, 2 * runs.count)[1]] = np.column_stack([runs.start, runs.stop]).ravel()
    counts = np.diff(edges, prepend=0)
    counts[first[length > 0]] = edges[first[length > 0]]
    return Ragged.of(counts, length)


def encode(counts: Ragged) -> Ragged:
    """The compressed text of each mask's counts."""
    plain = counts.flat().astype(np.int64)
    _, place = expand_ranges(np.zeros(len(counts), dtype=np.int64), counts.length)
    numbers = plain - np.roll(plain, 2) * (place > 2)
    magnitude = np.where(numbers < 0, ~numbers, numbers)
    group_count = 1 + np.searchsorted(2 ** (GROUP_BITS * np.arange(1, 13, dtype=np.int64) - 1), magnitude, side="right")
    number, group = expand_ranges(np.zeros(len(numbers), dtype=np.int64), group_count)
    bits = (numbers[number] >> GROUP_BITS * group) & 31
    characters = bits + MORE_FOLLOW * (group < group_count[number] - 1) + FIRST_CHARACTER
    return Ragged.of(characters.astype(np.uint8), reduce_rows(np.add, group_count, counts.length))
