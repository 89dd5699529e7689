"""CVAT's tracks. The data is synthetic."""

import numpy as np
import pytest

import detbench
from scenes import rows_of


def video(*tracks):
    """Frames 10, 12, ... 20."""
    meta = (
        "<meta><task><start_frame>10</start_frame><stop_frame>20</stop_frame><frame_filter>step=2</frame_filter></task>"
        "<original_size><width>640</width><height>480</height></original_size></meta>"
    )
    listed = "".join(f'\n<track id="{number}" label="car">{shapes}</track>' for number, shapes in enumerate(tracks))
    return f"<annotations>{meta}{listed}</annotations>"


def box(frame, left, outside=0, keyframe=1, rotation=0, inside=""):
    state = f'frame="{frame}" outside="{outside}" keyframe="{keyframe}" rotation="{rotation}"'
    return f'<box {state} xtl="{left}" ytl="0" xbr="{left + 10}" ybr="4">{inside}</box>'


@pytest.fixture
def load(files):
    return lambda *tracks: detbench.load(files({"a.xml": video(*tracks)}) / "a.xml")


def lefts(dataset):
    return list(zip(dataset.images.attributes["frame"][dataset.image], dataset.boxes.values[:, 0], strict=True))


def test_an_export_is_read_as_it_is_written(load):
    dataset = load(box(10, 0) + box(12, 5, keyframe=0) + box(16, 9, keyframe=0) + box(18, 9, outside=1), box(12, 50))
    assert lefts(dataset) == [(10, 0), (12, 5), (12, 50), (16, 9)]
    assert rows_of(dataset)[0] == ("frame_000010.png", "car", [0, 0, 10, 4])
    assert dataset.extras["track_id"].tolist() == ["0", "0", "1", "0"]
    assert dataset.images.sizes.tolist() == [[640, 480]] * 6


def test_keyframes_alone_are_interpolated(load):
    colour = '<attribute name="colour">red</attribute>'
    dataset = load(box(10, 0, inside=colour) + box(14, 8, outside=1) + box(18, 30))
    assert lefts(dataset) == [(10, 0), (12, 4), (18, 30), (20, 30)]
    assert dataset.extras["colour"].tolist() == ["red"] * 4


def test_a_single_shape_that_cvat_leaves_open(load):
    assert lefts(load(box(18, 0))) == [(18, 0)]


def test_a_box_turns_the_shorter_way(load):
    angles = load(box(16, 0, rotation=350) + box(20, 0, rotation=50)).shapes["rotated"].to_numbers("degrees-cw")[:, 4]
    assert angles == pytest.approx([-10, 20, 50])


def test_a_skeleton_moves_point_by_point(load):
    skeleton = '<skeleton frame="{}"><points label="1" points="{}"/><points label="2" points="9,9"/></skeleton>'
    values = load(skeleton.format(16, "0,0") + skeleton.format(20, "4,8")).shapes["keypoints"].values
    assert np.array_equal(values[:, 0], [[0, 0, 2], [2, 4, 2], [4, 8, 2]])


@pytest.mark.parametrize(
    "track",
    [
        box("x", 0),
        box(10**9, 0),
        box(10, 0) + box(10, 1),
        box(10, 0) + '<ellipse frame="14" cx="1" cy="1" rx="1" ry="1"/>',
        '<polygon frame="10" points="0,0;5,0;0,5"/><polygon frame="14" points="0,0;9,0;0,9"/>',
    ],
)
def test_stops(load, track):
    with pytest.raises(detbench.InputError) as caught:
        load(track)
    assert caught.value.code == "bad-file"
    assert caught.value.place.endswith("a.xml, line 2")
