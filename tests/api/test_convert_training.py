"""`convert --to yolo` gives a dataset that trains, and never harms an image. All data is synthetic."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image

import detbench
from scenes import note_codes

SHARES = {"train": 0.8, "val": 0.2}
SOURCE = {"path": "truth.json", "images": "photos"}
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="Windows may allow no links.")


def coco(numbers, box=(8, 8, 40, 30)):
    return {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 64, "height": 64} for n in numbers],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 1, "bbox": box, "segmentation": [[8, 8, 48, 8, 30, 38]]}
            for n in numbers
        ],
    }


@pytest.fixture
def photos(files):
    """The originals' bytes and modes, which must be the same after every test."""
    files({"truth.json": coco(range(1, 11))})
    Path("photos").mkdir()
    for number in range(1, 11):
        Image.new("RGB", (64, 64), (20 * number, 0, 0)).save(f"photos/{number}.jpg")

    def state():
        return {path: (path.read_bytes(), path.lstat().st_mode) for path in Path("photos").glob("?*.jpg")}

    before = state()
    yield
    assert before.items() <= state().items()


def convert(source=SOURCE, path="out", **options):
    return detbench.convert(source, path, format="yolo", **options)


def stems(folder):
    return {path.stem for path in Path(folder).iterdir()}


def refusal(*arguments, **options):
    with pytest.raises(detbench.InputError) as caught:
        convert(*arguments, **options)
    return caught.value.code


@needs_links
@pytest.mark.parametrize("images", ["link", "copy"])
def test_a_seeded_split_can_be_drawn_again(photos, images):
    conversion = convert(split=SHARES, images=images)
    assert not {"images-missing", "split-missing"} & set(note_codes(conversion))
    first = stems("out/images/val")
    assert {path.is_symlink() for path in Path("out/images/val").iterdir()} == {images == "link"}
    convert(path="again", split=dict(reversed(SHARES.items())))
    assert stems("again/labels/val") == first

    convert(split=SHARES, images=images, seed=1, force=True)
    assert stems("out/images/val") == stems("out/labels/val") != first
    assert stems("out/images/train") == stems("out/labels/train") == stems("photos") - stems("out/images/val")
    assert len(stems("out/images/val")) == 2


def test_what_is_still_missing_is_judged_on_the_whole_folder(photos):
    codes = note_codes(convert("truth.json", split="train"))
    assert (codes["images-missing"], codes["split-missing"]) == (10, 1)
    codes = note_codes(convert(force=True))
    assert (codes["images-missing"], "split-missing" in codes) == (10, False)
    assert refusal("truth.json", "other", images="copy") == "bad-setting"


def test_every_split_is_carried_across_with_the_same_class_numbers(files):
    files({"set/train/labels/a.txt": "2 .5 .5 .2 .2", "set/test/labels/a.txt": "0 0 0 1 0 1 1\n1 0 0 1 0 1 1 0 1"})
    convert("set", shapes=[])
    assert Path("out/labels/train/a.txt").read_text() == "2 0.5 0.5 0.2 0.2\n"
    assert Path("out/labels/test/a.txt").read_text() == "0 0.5 0.5 1 1\n1 0.5 0.5 1 1\n"
    assert note_codes(convert("set", "masks"))["shapes-missing"] == 1

    other = coco([1]) | {"categories": [{"id": 1, "name": "ant"}]}
    files({"coco/train/_annotations.coco.json": coco([1]), "coco/valid/_annotations.coco.json": other})
    convert("coco", "named")
    assert [Path(f"named/labels/{split}/1.txt").read_text()[0] for split in ("train", "val")] == ["1", "0"]
    assert refusal("coco", "drawn", split=SHARES) == "bad-setting"


@pytest.mark.parametrize("split", [{"train": 0.8}, {"train": 1.5, "val": -0.5}, {"dev": 1}, {}])
def test_bad_shares_are_refused(photos, split):
    assert (refusal(split=split), Path("out").exists()) == ("bad-setting", False)


def test_a_new_draw_may_not_leave_an_old_split_behind(photos):
    convert(split={"train": 0.6, "val": 0.2, "test": 0.2})
    assert refusal(split=SHARES, force=True) == "would-mix"


def test_a_row_that_ultralytics_would_skip_is_reported(files):
    files({"truth.json": coco([1], box=(0, 0, 66, 30))})
    assert note_codes(convert("truth.json", shapes=[]))["ultralytics-will-skip"] == 1
    assert "ultralytics-will-skip" not in note_codes(convert("truth.json", "masks"))


def test_images_that_are_in_their_place_already_stay(photos):
    shutil.copytree("photos", "out/images/val")
    source = SOURCE | {"images": "out/images/val"}
    convert(source, force=True)
    assert refusal(source, split=SHARES, force=True) == "would-mix"
    convert("truth.json", force=True)
    assert [path.is_file() and not path.is_symlink() for path in Path("out/images/val").iterdir()] == [True] * 10


def test_another_image_of_the_same_name_is_never_replaced(photos):
    Path("out/images/val").mkdir(parents=True)
    shutil.copy("photos/2.jpg", "out/images/val/1.jpg")
    assert (refusal(force=True), stems("out")) == ("exists", {"images"})


def test_a_copy_is_removed_only_if_its_original_is_at_hand(photos):
    convert(images="copy")
    assert refusal("truth.json", force=True) == "exists"
    assert refusal(SOURCE | {"images": "out/images"}, split=SHARES, force=True) == "exists"
    assert len(stems("out/images/val")) == 10


@needs_links
def test_links_are_replaced_and_removed_without_their_originals(photos):
    convert()
    convert(SOURCE | {"images": "out/images/val"}, force=True)
    assert Path("out/images/val/1.jpg").samefile("photos/1.jpg")
    convert(images="none", force=True)
    assert stems("out/images/val") == set()
    convert(force=True)
    convert(images="copy", force=True)
    assert not Path("out/images/val/1.jpg").is_symlink()


def test_a_jpeg_that_ultralytics_would_rewrite_is_copied(photos, files):
    files({"cut/1.jpg": Path("photos/1.jpg").read_bytes() + b"\0", "one.json": coco([1])})
    assert note_codes(convert({"path": "one.json", "images": "cut"}))["images-copied"] == 1
    assert not Path("out/images/val/1.jpg").is_symlink()


TRAIN = """
import sys
import ultralytics.data.utils
from ultralytics import YOLO

ultralytics.data.utils.check_font = lambda *_: None  # It would download one.
model = YOLO(sys.argv[1])
model.train(data=sys.argv[2], epochs=1, imgsz=64, batch=4, workers=0, amp=False, plots=False, pretrained=False,
            device="cpu", project=sys.argv[3])
loaders = model.trainer.train_loader, model.trainer.test_loader
print("objects:", [sum(len(image["cls"]) for image in loader.dataset.labels) for loader in loaders])
"""


@pytest.mark.skipif(not find_spec("ultralytics"), reason="Needs ultralytics.")
@pytest.mark.parametrize(("model", "shapes"), [("yolo11n.yaml", []), ("yolo11n-seg.yaml", None)])
def test_ultralytics_trains_on_the_output(photos, tmp_path, model, shapes):
    convert(split=SHARES, shapes=shapes)
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-c", TRAIN, model, tmp_path / "out/data.yaml", tmp_path / "runs"]
    run = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert "objects: [8, 2]" in run.stdout


def test_an_image_in_train_and_val_is_told(photos):
    assert "splits-overlap" not in note_codes(convert(split=SHARES))
    again = convert(force=True)  # All ten go to val, and eight stay in train.
    assert [note.count for note in again.notes if note.code == "splits-overlap"] == [8]
