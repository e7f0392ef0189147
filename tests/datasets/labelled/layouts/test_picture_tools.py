"""LabelMe, Pascal VOC and CVAT; classes that name no tumour; lists of parts; files that are not read."""

import base64
import logging

import cv2
import numpy as np
import pytest
from PIL import Image

from support.labelled import COLUMNS, DISC, DISC_BOX, ROWS, by_source, faults, put, rectangle, regions, texture, truths
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.reading import read_sets

BOX = (8, 24, 40, 48)
CORNERS = [[8, 24], [40, 24], [40, 48], [8, 48]]
OTHER = rectangle(50, 60, 60, 70)


def labelme(*shapes, **more):
    shapes = [{"label": "glioma", "shape_type": kind, "points": points} | rest for kind, points, rest in shapes]
    return {"shapes": shapes, "imagePath": "..\\old\\x.png", "imageHeight": ROWS, "imageWidth": COLUMNS} | more


def voc(*objects, attributes=""):
    box = "<bndbox><xmin>9</xmin><ymin>25</ymin><xmax>40</xmax><ymax>48.0</ymax></bndbox>"
    items = "".join(f"<object><name>{name}</name>{box}{more}</object>" for name, more in objects)
    size = f"<size><width>{COLUMNS}</width><height>{ROWS}</height></size>"
    return f"<annotation{attributes}><filename>old.jpg</filename>{size}{items}</annotation>"


def coloured(*masks_and_colours, background=(0, 0, 0)):
    picture = np.full((ROWS, COLUMNS, 3), background, np.uint8)
    for mask, colour in masks_and_colours:
        picture[mask] = colour
    return np.ascontiguousarray(picture[..., ::-1])


def test_labelme_shapes(tmp_path):
    patch = base64.b64encode(cv2.imencode(".png", DISC[22:39, 17:34].astype(np.uint8))[1]).decode()
    content = labelme(
        ("polygon", CORNERS, {}),
        ("rectangle", [[40, 48], [8, 24]], {}),
        ("circle", [[30, 40], [36, 48]], {}),
        ("mask", [[17, 22], [33, 38]], {"mask": patch}),
        ("polygon", CORNERS, {"group_id": 0}),
        ("polygon", [[50, 60], [60, 60], [60, 70], [50, 70]], {"group_id": 0}),
    )
    for name, own in {"a": content, "b": labelme(flags={"normal": True, "glioma": False}), "c": labelme()}.items():
        put(tmp_path / f"{name}.png")
        put(tmp_path / f"{name}.json", own)
    assert by_source("label", tmp_path) == {"a.png": "glioma", "b.png": "no_tumor"}
    polygon, box, circle, painted, pieces = truths(tmp_path)["a.png"][0].regions
    assert np.array_equal(polygon.mask, rectangle(*BOX))
    assert (box.box, box.mask, circle.box) == (BOX, None, (20, 30, 40, 50))
    assert np.array_equal(painted.mask, DISC)
    assert np.array_equal(pieces.mask, rectangle(*BOX) | OTHER)
    assert (read_sets([tmp_path]).unlabelled, read_sets([tmp_path]).unread) == (["c.png"], [])


def test_voc_boxes_polygons_and_parts(tmp_path):
    points = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(CORNERS, 1))
    files = {
        "a": voc(("Meningioma", "")),
        "b": voc(("glioma", f"<polygon>{points}</polygon>")),
        "c": voc(attributes=' verified="yes"'),
        "d": voc(),
    }
    for name, text in files.items():
        put(tmp_path / f"JPEGImages/{name}.jpg")
        put(tmp_path / f"Annotations/{name}.xml", text)
    for part, text in {"train": "a\nc\n", "val": "b\n", "trainval": "a\nb\nc\n"}.items():
        put(tmp_path / f"ImageSets/Main/{part}.txt", text)
    assert list(regions(tmp_path).values()) == [[("meningioma", BOX)], [("glioma", BOX)], []]
    assert np.array_equal(truths(tmp_path)["JPEGImages/b.jpg"][0].regions[0].mask, rectangle(*BOX))
    assert list(by_source("fold", tmp_path).values()) == [0, 1, 0]
    assert read_sets([tmp_path]).unlabelled == ["JPEGImages/d.jpg"]


def test_voc_masks_outrank_boxes_unless_they_are_empty(tmp_path):
    border = cv2.dilate(DISC.astype(np.uint8), np.ones((5, 5))) > 0
    for name, mask in (("a", np.where(DISC, 1, border * 255)), ("b", DISC * 0)):
        put(tmp_path / f"JPEGImages/{name}.jpg")
        picture = Image.fromarray(mask.astype(np.uint8))
        picture.putpalette([0, 0, 0, 128, 0, 0, *[0] * 759, 224, 224, 192])
        picture.save(put(tmp_path / f"SegmentationClass/{name}.png", b""))
        put(tmp_path / f"Annotations/{name}.xml", voc(("glioma", "")))
    assert list(regions(tmp_path).values()) == [[("glioma", DISC_BOX)], [("glioma", BOX)]]


def test_cvat_xml(tmp_path):
    shapes = """<box label="glioma" xtl="8.00" ytl="24" xbr="40" ybr="48"/>
        <box label="glioma" xtl="20" ytl="30" xbr="40" ybr="40" rotation="90"/>
        <polygon label="pituitary" points="8,24;40,24;40,48;8,48"/>
        <mask label="glioma" rle="1, 2, 3" left="10" top="20" width="3" height="2"/>"""
    images = f'<image name="a.png" width="80" height="96">{shapes}</image>'
    images += '<image name="b.png"><tag label="healthy"/></image><image name="c.png"/>'
    put(tmp_path / "annotations.xml", f'<?xml version="1.0" encoding="utf-8"?><annotations>{images}</annotations>')
    for name in "abc":
        put(tmp_path / f"images/{name}.png")
    turned = pytest.approx((25, 25, 35, 45))
    assert regions(tmp_path) == {
        "images/a.png": [("glioma", BOX), ("glioma", turned), ("pituitary", BOX), ("glioma", (11, 20, 13, 21))],
        "images/b.png": [],
    }


@pytest.mark.parametrize("background", [(0, 0, 0), (255, 255, 255)])
def test_cvat_masks_take_their_classes_from_the_label_map(tmp_path, background):
    colours = {"background": background, "glioma": (250, 50, 83), "Meningioma": (0, 0, 20), "eye": (9, 200, 9)}
    lines = "".join(f"{name}:{','.join(map(str, colour))}::\n" for name, colour in colours.items())
    put(tmp_path / "labelmap.txt", f"# label:color_rgb:parts:actions\n{lines}")
    eye = (rectangle(1, 1, 9, 9), colours["eye"])
    drawn = {"a": [(DISC, colours["glioma"]), (OTHER, colours["Meningioma"]), eye], "b": [eye]}
    for name, own in drawn.items():
        put(tmp_path / f"JPEGImages/{name}.jpg")
        put(tmp_path / f"SegmentationClass/{name}.png", coloured(*own, background=background))
        put(tmp_path / f"SegmentationObject/{name}.png", coloured((DISC, (128, 0, 0))))
    assert {name: sorted(own) for name, own in regions(tmp_path).items()} == {
        "JPEGImages/a.jpg": [("glioma", DISC_BOX), ("meningioma", (50, 60, 60, 70))],
        "JPEGImages/b.jpg": [],
    }
    assert read_sets([tmp_path]).unread == []
    put(tmp_path / "SegmentationClass/b.png", coloured((DISC, (1, 2, 3)), background=background))
    assert faults(tmp_path) == ["SegmentationClass/b.png: holds the value #010203, which labelmap.txt does not list"]


@pytest.mark.parametrize(
    ("picture", "mask"), [("default/{}.png", "defaultannot/{}.png"), ("glioma/{}.png", "glioma/{}_roi.png")]
)
def test_masks_under_any_name_are_not_taken_for_scans(tmp_path, picture, mask):
    for name in "12":
        put(tmp_path / picture.format(name))
        put(tmp_path / mask.format(name), DISC)
    label = "glioma" if "glioma" in picture else "tumor"
    assert regions(tmp_path) == {picture.format(name): [(label, DISC_BOX)] for name in "12"}


def write_box(folder, layout, name):
    put(folder / "a.png")
    if layout == "yolo":
        put(folder / "data.yaml", f"names: [{name}]")
        put(folder / "a.txt", "0 0.3 0.375 0.4 0.25")
    elif layout == "coco":
        record = {"image_id": 1, "category_id": 1, "bbox": [8, 24, 32, 24]}
        images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": name}]
        put(folder / "c.json", {"images": images, "categories": categories, "annotations": [record]})
    elif layout == "via":
        shape = {"name": "rect", "x": 8, "y": 24, "width": 32, "height": 24}
        region = {"shape_attributes": shape, "region_attributes": {"class": name}}
        put(folder / "v.json", {"a": {"filename": "a.png", "regions": [region]}})
    elif layout == "labelme":
        put(folder / "a.json", labelme(("rectangle", [[8, 24], [40, 48]], {"label": name})))
    elif layout == "voc":
        put(folder / "a.xml", voc((name, "")))
    else:
        put(
            folder / "_annotations.csv",
            f"filename,width,height,class,xmin,ymin,xmax,ymax\na.png,80,96,{name},8,24,40,48",
        )


@pytest.mark.parametrize("layout", ["yolo", "coco", "via", "labelme", "voc", "csv"])
@pytest.mark.parametrize("name", ["negative", "No Tumor"])
def test_a_lesion_of_a_tumour_free_class_must_be_explained(tmp_path, layout, name):
    write_box(tmp_path, layout, name)
    (message,) = faults(tmp_path)
    assert f"'{name}' reads as no tumour" in message
    assert "tumordet.yaml" in message
    put(tmp_path / "tumordet.yaml", f"classes:\n  {name}: glioma")
    assert regions(tmp_path) == {"a.png": [("glioma", pytest.approx(BOX))]}
    put(tmp_path / "tumordet.yaml", f"classes:\n  {name}: no_tumor")
    assert (by_source("label", tmp_path), regions(tmp_path)) == ({"a.png": "no_tumor"}, {"a.png": []})


def test_a_box_round_anatomy_is_not_taught_as_a_tumour(tmp_path):
    put(tmp_path / "a.png")
    put(tmp_path / "a.xml", voc(("Brain", ""), ("glioma", "")))
    assert "'Brain' does not read as a tumour" in faults(tmp_path)[0]
    put(tmp_path / "tumordet.yaml", "classes: {brain: ignore}")
    assert regions(tmp_path) == {"a.png": [("glioma", BOX)]}


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "./images/a/0.png\n", "test.txt": "./images/b/0.png\n"},
        {"splits/train.txt": "C:\\set\\images\\a\\0.png\r\n", "splits/val.txt": "/home/x/images/b/0.png 1\n"},
        {"train.txt": "a/0\n", "val.txt": "a/0\nb/0\n"},
        {"data.yaml": "train: images/a\nval: [../set/images/b]\nnames: [tumor]"},
        {"data.yaml": "train: x.txt\nval: y.txt\nnames: [tumor]", "x.txt": "images/a/0.png", "y.txt": "images/b/0.png"},
    ],
    ids=["lists", "other computers", "in both", "folders in data.yaml", "lists in data.yaml"],
)
def test_lists_give_the_split_where_file_names_repeat(tmp_path, files):
    for folder in "ab":
        put(tmp_path / f"images/{folder}/0.png")
        put(tmp_path / f"labels/{folder}/0.txt", "0 .5 .5 .1 .1")
    for name, text in files.items():
        put(tmp_path / name, text)
    assert by_source("fold", tmp_path) == {"images/a/0.png": 0, "images/b/0.png": 1}
    assert read_sets([tmp_path]).unread == []
    put(tmp_path / "holdout.txt", "\n0.png")
    assert faults(tmp_path)[0].startswith("holdout.txt, line 2: 0.png could be images/a/0.png or images/b/0.png")


def test_lists_outrank_the_folder_that_the_pictures_lie_in(tmp_path):
    for name, part in (("a", "train"), ("b", "val")):
        put(tmp_path / f"images/train/{name}.png")
        put(tmp_path / f"masks/train/{name}.png", DISC)
        put(tmp_path / f"autosplit_{part}.txt", f"./images/train/{name}.png")
    assert list(by_source("fold", tmp_path).values()) == [0, 1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("export.json", '[{"annotations": [{"result": [{"value": {"rectanglelabels": ["glioma"]}}]}]}]'),
        ("glioma/1.roi", b"Iout"),
        ("export.ndjson", '{"objects": [{"bounding_box": {"top": 1}}]}'),
        ("video.xml", '<annotations><track label="glioma"><box/></track></annotations>'),
    ],
)
def test_shapes_that_are_not_read_do_not_leave_a_set_of_classes_alone(tmp_path, name, content):
    put(tmp_path / "glioma/1.png")
    put(tmp_path / name, content)
    (message,) = faults(tmp_path)
    assert message.startswith(f"{name}: holds annotations in a format that is not read")
    put(tmp_path / "tumordet.yaml", f"ignore: ['*{name[name.index('.') :]}']")
    assert by_source("label", tmp_path) == {"glioma/1.png": "glioma"}


def test_labels_beside_the_layout_that_was_read_are_named(tmp_path, caplog):
    write_box(tmp_path, "yolo", "glioma")
    unread = [put(tmp_path / "a.xml", voc(("glioma", ""))), put(tmp_path / "grades.xlsx", b"PK")]
    unread.append(put(tmp_path / "masks/a.png", DISC))
    put(tmp_path / "README.txt", "The labels were drawn in 2020.")
    put(tmp_path / "a_header.json", {"EchoTime": 0.01})
    with caplog.at_level(logging.WARNING):
        assert read_sets([tmp_path]).unread == list(map(str, unread))
    assert all(str(path) in caplog.text for path in unread)


def test_a_column_of_boxes_in_an_unknown_form_is_not_dropped(tmp_path):
    put(tmp_path / "a.png", texture(0))
    with pytest.raises(InputError, match="the column bbox seems to place the lesion"):
        read_sets([put(tmp_path / "m.csv", "path,label,bbox\na.png,glioma,1 2 3 4")])
