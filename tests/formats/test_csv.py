"""Tables as spreadsheets and data frames save them."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import detbench
from detbench.testing import check_reader
from scenes import note_codes, rows_of

HEADER = "image,class,xmin,ymin,xmax,ymax\n"
CLEAN = HEADER + "a.jpg,cat,10.5,20,110,1220\nb.jpg,hot dog,30,40,50,60\n"
ROWS = [("a.jpg", "cat", [10.5, 20, 110, 1220]), ("b.jpg", "hot dog", [30, 40, 50, 60])]


@pytest.fixture
def load(files):
    def read(text, **options):
        files({"boxes.csv": text})
        return detbench.load("boxes.csv", **options)

    return read


def test_conformance(files):
    check_reader("csv", files({"boxes.csv": CLEAN}) / "boxes.csv", ROWS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace("10.5", "10,5"),
        CLEAN.replace("10.5", '"10,5"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1220", "1\xa0220"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN + ",,,,,\n\n",
        'Export, "final\n\n' + CLEAN,
        CLEAN.replace(",hot dog", ', "hot dog"'),
        CLEAN.replace("cat", '"cat"').replace("\nb", "\n  \n\nb"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(HEADER, "File Name,LABEL,bbox_x1,Y1 (px),X-2,y_2\n"),
        "image,class,left,top,width,height\na.jpg,cat,10.5,20,99.5,1200\nb.jpg,hot dog,30,40,20,20",
        "image,class,x_center,y_center,w,h\na.jpg,cat,60.25,620,99.5,1.2e3\nb.jpg,hot dog,40,50,20,20",
    ],
)
def test_other_spellings_read_alike(load, text):
    assert rows_of(load(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-7], "row 3: has 4 cells, not 6"),
        (CLEAN.replace("10.5", "10,5"), "row 2: has 7 cells.*Quote"),
        (CLEAN.replace("40", "forty"), "row 3: 'ymin' is 'forty', not a number"),
        (CLEAN.replace("40", ""), "row 3: 'ymin' is empty"),
        ("image,class,score,x1,y1,x2,y2\na,cat,.5,,,,", "row 2: 'x1' is empty"),
        ('image,x1,y1,x2,y2,class\na,1,2,3,4,"cat\nb,1,2,3,4,dog\n', "not valid CSV"),
        ('image,class,bbox\na,cat,"[1, 2, 3, 4]"', "`box_format`"),
        ("\n" * 40 + "a.jpg,10,20,60,80,cat", "'a.jpg', '10'.*`columns: "),
        (CLEAN.replace("40", "inf"), "row 3: .*finite"),
        (CLEAN.replace("cat", ""), "row 2: 'class' is empty"),
        (CLEAN.replace("cat", '"cat'), "not valid CSV"),
        (CLEAN.replace("1220", '"1,220"'), "row 2: '1,220' has a comma, and other numbers have points.*`decimal"),
        (HEADER + 'a,cat,1,2,3,"1,220"', "could have decimals or thousands"),
        (HEADER.replace(",", ";") + "a;cat;1;2;3;1.220", "could have decimals or thousands"),
        ("image,class,score,x1,y1,x2,y2\na,cat,.5,1,2,3,4\na,cat,,1,2,3,4", "row 3: 'score' is empty"),
        ("image,class,x,y,w,h\na,cat,1,2,3,4", "corner or its centre.*box_format: xywh"),
        ("image,path,class,x1,y1,x2,y2\na,b,cat,1,2,3,4", "several columns could be `image`"),
        ("image,width,height,class,xmin,ymin,xmax,ymux\na,9,9,cat,1,2,3,4", "no `ymax` column"),
        ("image,width,height,class,xmin,ymin,r,b\na,9,9,cat,1,2,3,4\na,9,9,cat,2,2,3,4", "may be the image's"),
        ("image,width,height,class,x1,y1,x2,y2\na,90,90,cat,1,2,3,4\na,80,90,cat,1,2,3,4", "row 3: width and height"),
        ("image,class,cx,cy,w,h,angle\na,cat,5,5,2,2,0\na,cat,5,5,2,2,30", "row 3: the box is rotated"),
        ("image,class,x1,y1,x2,y2,x3,y3,x4,y4\na,cat,1,1,2,1,2,2,1,2", "four corners"),
        ("image,image_id,class,x1,y1,x2,y2\na,1,cat,1,2,3,4\nb,1,cat,1,2,3,4", "row 3: the image id 1"),
    ],
)
def test_stops(load, text, message):
    with pytest.raises(detbench.InputError, match=f"boxes.csv.*{message}"):
        load(text)


def test_the_decimal_option_settles_thousands(load):
    assert rows_of(load(CLEAN.replace("1220", '"1,220"'), decimal="point")) == ROWS
    assert (
        rows_of(load(CLEAN.replace(",", ";").replace("10.5", "10,5").replace("1220", "1.220"), decimal="comma")) == ROWS
    )
    with pytest.raises(detbench.InputError, match=r"'10\.5' is not a number with a decimal comma"):
        load(CLEAN, decimal="comma")


def test_rows_keep_their_numbers_across_batches(load):
    with pytest.raises(detbench.InputError, match="row 1204: 'xmax'"):
        load("title\n" + HEADER + "a,cat,1,2,3,4\n" * 1200 + "\na,cat,1,2,?,4")


def test_width_is_the_images_unless_it_repeats_the_box(load):
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    assert load(header + "a,640,480,cat,1,2,30,40\nb,320,200,,,,,").images.sizes.tolist() == [[640, 480], [320, 200]]
    assert load(header + "a,29,38,cat,1,2,30,40").images.sizes is None


@pytest.mark.parametrize("box", [",,,", "0,0,0,0", "NA,NA,NA,NA"])
def test_a_row_without_a_box_lists_its_image(load, box):
    dataset = load(f"{CLEAN}007,No finding,{box}")
    assert (rows_of(dataset), dataset.images.names[2], dataset.classes.names) == (ROWS, "007", ["cat", "hot dog"])


def test_a_box_in_one_cell_and_one_class_for_all(load):
    text = 'image_id,width,height,bbox\na,64,48,"[1.5, 2, 3, 4]"\nb,64,48,[]'
    dataset = load(text, box_format="xywh", classes=["wheat"])
    assert (rows_of(dataset), dataset.images.sizes.tolist()) == ([("a", "wheat", [1.5, 2, 4.5, 6])], [[64, 48]] * 2)
    with pytest.raises(detbench.InputError) as refusal:
        load(text, box_format="xywh", classes=["wheat", "rye"])
    assert refusal.value.setting == "columns.class"


def test_tables_in_subfolders(files):
    files({"set/train/boxes.csv": CLEAN.replace("cat", "owl"), "set/valid/boxes.csv": CLEAN})
    assert rows_of(detbench.load("set")) == ROWS
    assert detbench.load("set", split="train").classes.names == ["owl", "hot dog"]
    files({"set/boxes.csv": CLEAN})
    with pytest.raises(detbench.InputError, match="`split`"):
        detbench.load("set")


def test_columns_option(load):
    renamed = CLEAN.replace(HEADER, "Foto,Art,links,oben,rechts,unten\n")
    columns = dict(zip(HEADER.strip().split(","), ["Foto", "art", "links", "oben", "rechts", "unten"], strict=True))
    assert rows_of(load(renamed, format="csv", columns=columns)) == ROWS
    assert rows_of(load(CLEAN.removeprefix(HEADER), format="csv", columns=list(columns))) == ROWS
    with pytest.raises(detbench.InputError, match="Did you mean 'Foto'"):
        load(renamed, format="csv", columns={"image": "Photo"})


def test_a_data_frame_of_detections(load):
    detections = load(",image,xmin,ymin,xmax,ymax,confidence,class,name,crowd,camera\n0,a,1,2,3,4,.5,16.0,dog,,left")
    assert (detections.classes.ids, detections.classes.names, detections.score.tolist()) == ([16], ["dog"], [0.5])
    assert (detections.crowd.tolist(), {name: column.tolist() for name, column in detections.extras.items()}) == (
        [False],
        {"camera": ["left"]},
    )


def test_x_and_y_of_detections_are_checked_against_the_truth(files):
    truth = "".join(f"{x},cat,{x},20,{x + 40},60\n" for x in range(20))
    corners = "".join(f"{x},cat,.9,{x},20,40,40\n" for x in range(20))
    centres = "".join(f"{x},cat,.9,{x + 20},40,40,40\n" for x in range(20))
    header = "image,class,score,x,y,w,h\n"
    files({"truth.csv": HEADER + truth, "corners.csv": header + corners, "centres.csv": header + centres})
    result = detbench.evaluate("truth.csv", "corners.csv", "voc12")
    assert (result["voc12"]["mAP"], note_codes(result)) == (1, {"corner-assumed": 1})
    with pytest.raises(detbench.InputError, match="box_format: cxcywh"):
        detbench.evaluate("truth.csv", "centres.csv")


def test_a_table_beside_voc_files_leaves_the_folder_voc(sample):
    image = next((sample / "voc/Annotations").iterdir()).stem
    (sample / "voc/Annotations/labels.csv").write_text(CLEAN.replace("a.jpg", f"{image}.jpg"))
    assert detbench.load(sample / "voc/Annotations").origin.format == "voc"


@pytest.mark.parametrize("format", ["csv", "open-images"])
def test_names_stay_text_in_a_spreadsheet(files, format):
    names = ["=1+1", "+a", "-a", "@a", "'=a", "'a", 'a,"b"', "two\nlines"]
    dataset = detbench.Dataset.from_arrays(
        image=names,
        label=names,
        boxes=[[-1, 2, 3, 4]] * 8,
        box_format="xyxy",
        all_images=names,
        image_sizes=[[8, 8]] * 8,
    )
    dataset = replace(dataset, extras={"=note": np.array(names, dtype=object), "x": np.arange(8)})
    detbench.save(dataset, files({}) / "out.csv", format=format)
    with Path("out.csv").open(newline="") as file:
        risky = {cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "-", "@"))}
    back = detbench.load("out.csv")
    assert risky == {"-1" if format == "csv" else "-0.125"}
    assert back.images.names == back.classes.names == names
    assert format != "csv" or back.extras["=note"].tolist() == names
