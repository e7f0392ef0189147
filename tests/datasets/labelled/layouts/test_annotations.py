"""COCO, VIA and YOLO."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from support.labelled import COLUMNS, DISC, ROWS, by_source, faults, put, rectangle, truths
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.reading import read_sets

BOX = (8, 24, 40, 48)
OUTLINE = [8, 24, 40, 24, 40, 48, 8, 48]
RLE = {"size": [ROWS, COLUMNS], "counts": coco_mask.encode(np.asfortranarray(DISC, np.uint8))["counts"].decode()}


def coco(*annotations, names=("a.png",), **size):
    return {
        "images": [
            {"id": at, "file_name": name, "height": ROWS, "width": COLUMNS} | size for at, name in enumerate(names)
        ],
        "categories": [{"id": 0, "name": "tumors"}, {"id": 7, "name": "Glioma"}, {"id": 8, "name": "No Tumor"}],
        "annotations": [{"image_id": 0, "category_id": 7} | annotation for annotation in annotations],
    }


@given(st.lists(st.floats(-20, 100), min_size=6, max_size=6))
def test_a_triangle_holds_the_pixels_whose_centres_it_holds(flat):
    points = shapes.corners(flat)
    y, x = np.mgrid[:ROWS, :COLUMNS] + 0.5
    sides = np.array(
        [
            (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])
            for a, b in zip(points, points[[1, 2, 0]], strict=True)
        ]
    )
    clear = (abs(sides) > 1e-3).all(0)
    assert np.array_equal(shapes.filled([points], (ROWS, COLUMNS))[clear], (abs(np.sign(sides).sum(0)) == 3)[clear])


def test_coco_polygons_run_lengths_and_boxes(tmp_path):
    runs = {"size": [ROWS, COLUMNS], "counts": [ROWS + 2, 3, ROWS * (COLUMNS - 1) - 5]}
    places = [{"segmentation": one} for one in ([OUTLINE], RLE, runs)] + [{"segmentation": [], "bbox": [8, 24, 32, 24]}]
    free = {"image_id": 2, "category_id": 8, "bbox": [1, 1, 50, 50]}
    put(tmp_path / "annotations/all.json", coco(*places, free, names=("a.png", "b.png", "C:\\old\\C.PNG")))
    for name in ("images/a.png", "images/b.png", "images/c.png", "no_tumor/d.png"):
        put(tmp_path / name)
    found = truths(tmp_path)
    polygon, packed, plain, box = found["images/a.png"][0].regions
    assert np.array_equal(polygon.mask, rectangle(*BOX))
    assert np.array_equal(packed.mask, DISC)
    assert np.array_equal(plain.mask, rectangle(1, 2, 2, 5))
    assert (box.label, box.box, box.mask) == ("glioma", BOX, None)
    assert [(one.label, one.regions) for one in found["images/c.png"] + found["no_tumor/d.png"]] == [
        ("no_tumor", ())
    ] * 2
    assert read_sets([tmp_path]).unlabelled == ["images/b.png"]


def test_coco_parts_with_the_same_file_names(tmp_path):
    for part in ("train2017", "val2017"):
        put(tmp_path / part / "a.png")
        put(tmp_path / f"annotations/instances_{part}.json", coco({"bbox": [1, 1, 5, 5]}))
    assert by_source("fold", tmp_path) == {"train2017/a.png": 0, "val2017/a.png": 1}
    assert by_source("fold", tmp_path / "annotations/instances_val2017.json") == {"val2017/a.png": None}


def test_every_broken_coco_record_is_named(tmp_path):
    put(tmp_path / "a.png")
    broken = [{"image_id": 9}, {"category_id": 3}, {"bbox": [1, 1, 0, 5]}, {"segmentation": [[1, 2, 3]]}]
    put(tmp_path / "c.json", coco(*broken, {"bbox": [1, 1, math.nan, 5]}, {"image_id": 1}, names=("a.png", "z.png")))
    put(tmp_path / "d.json", '{"images": [\n{"file_name": "a.png"')
    places = [f"c.json, annotation {number}" for number in range(1, 6)] + ["c.json, image 1", "d.json, line 2"]
    assert [message.split(":")[0] for message in faults(tmp_path)] == places
    with pytest.raises(InputError, match=r"annotation 1: no image has the id 9 \(and 6 more"):
        read_sets([tmp_path])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco({"bbox": [1, 1, 5, 5]}, width=ROWS, height=COLUMNS), "is 80 x 96, not 96 x 80 as listed"),
        (coco({"bbox": [100, 1, 5, 5]}), "covers no pixel"),
        (coco({"segmentation": RLE | {"counts": RLE["counts"][:8]}}), "run lengths|RLE"),
        (coco({"segmentation": RLE | {"size": [10**6, 10**6]}}), "the mask has the size"),
    ],
)
def test_coco_that_does_not_fit_its_picture(tmp_path, content, message):
    put(tmp_path / "a.png")
    with pytest.raises(InputError, match=f"annotation 1: .*({message})"):
        truths(put(tmp_path / "c.json", content))


def test_two_files_for_one_picture_need_a_choice(tmp_path):
    put(tmp_path / "a.png")
    put(tmp_path / "old.json", coco({"category_id": 0}))
    put(tmp_path / "revised.json", coco({}))
    assert "also labelled in old.json" in faults(tmp_path)[0]
    assert by_source("label", tmp_path / "revised.json") == {"a.png": "glioma"}


@pytest.mark.parametrize("form", ["export", "project", "version 1"])
def test_via_shapes(tmp_path, form):
    drawn = [
        {"name": "polygon", "all_points_x": OUTLINE[::2], "all_points_y": OUTLINE[1::2]},
        {"name": "polyline", "all_points_x": OUTLINE[::2], "all_points_y": OUTLINE[1::2]},
        {"name": "rect", "x": 8, "y": 24, "width": 32, "height": 24},
        {"name": "circle", "cx": 30, "cy": 40, "r": 10},
        {"name": "ellipse", "cx": 30, "cy": 40, "rx": 20, "ry": 5, "theta": math.pi / 2},
    ]
    regions = [{"shape_attributes": one, "region_attributes": {"Type": {"Glioma": True}, "ok": "no"}} for one in drawn]
    point = {"shape_attributes": {"name": "point", "cx": 3, "cy": 4}, "region_attributes": {"blurred": "no"}}
    pictures = {
        "a": {"regions": dict(enumerate(regions)) if form == "version 1" else regions},
        "b": {"regions": [point]},
        "c": {"regions": [], "file_attributes": {"diagnosis": "healthy"}},
        "d": {"regions": [], "file_attributes": {"blurred": "no"}},
    }
    content = {key: value | {"filename": put(tmp_path / f"{key}.png").name} for key, value in pictures.items()}
    put(tmp_path / "via.json", {"_via_settings": {}, "_via_img_metadata": content} if form == "project" else content)
    found = truths(tmp_path)
    assert {name: one.label for name, (one,) in found.items()} == {
        "a.png": "glioma",
        "b.png": "tumor",
        "c.png": "no_tumor",
    }
    regions = found["a.png"][0].regions
    assert [region.box for region in regions] == [BOX, BOX, BOX, (20, 30, 40, 50), (25, 20, 35, 60)]
    assert regions[2].mask is None
    assert [region.mask.sum() for region in regions[3:]] == pytest.approx([100 * math.pi] * 2, rel=0.02)


def test_the_real_via_set(real_data):
    labelled = read_sets([real_data / "br35h"])
    assert (len(labelled.scans), labelled.classes, labelled.unlabelled) == (250, ["tumor"], [])
    assert labelled.scans[0].load()[1][0].regions[0].box == pytest.approx((45, 25, 129, 162), abs=1)


def test_yolo_boxes_polygons_empty_and_missing_files(tmp_path):
    put(tmp_path / "data.yaml", "names:\n  0: no\n  1: Meningioma\n")
    put(tmp_path / "labels/train/a.rf.1.txt", "\ufeff1 0.3 0.375 0.4 0.25\r\n\r\n1 .1 .25 .5 .25 .5 .5 .1 .5")
    put(tmp_path / "labels/val/b.txt", "")
    put(tmp_path / "labels/val/d.txt", "0 .5 .5 .9 .9")
    for name in ("train/a.rf.1.jpg", "val/b.png", "val/c.png", "val/d.png"):
        put(tmp_path / "images" / name)
    assert list(by_source("fold", tmp_path / "data.yaml").values()) == [0, 1, 1]
    assert list(by_source("label", tmp_path).values()) == ["meningioma", "no_tumor", "no_tumor"]
    assert read_sets([tmp_path]).unlabelled == ["images/val/c.png"]
    box, polygon = truths(tmp_path)["images/train/a.rf.1.jpg"][0].regions
    assert (box.box, box.mask) == (pytest.approx(BOX), None)
    assert np.array_equal(polygon.mask, rectangle(*BOX))


def test_yolo_beside_the_pictures_with_lists_of_parts(tmp_path):
    put(tmp_path / "obj.names", "glioma\n")
    for name, part in (("a", "train"), ("b", "test")):
        put(tmp_path / f"obj/{name}.png")
        put(tmp_path / f"obj/{name}.txt", "0 .5 .5 .1 .1")
        put(tmp_path / f"{part}.txt", f"data/obj/{name}.png\n")
    assert by_source("fold", tmp_path) == {"obj/a.png": 0, "obj/b.png": 1}


def test_every_broken_yolo_line_is_named(tmp_path):
    put(tmp_path / "images/a.png")
    lines = ["0 .5 .5 .1 .1", "0 20 30 10 10", "0 .5 .5 .1 .1 .9", "1 .5 .5 .1 .1", "0 0,5 0,5 0,1 0,1", "0 .5 .5 0 .1"]
    put(tmp_path / "labels/a.txt", "\n".join(lines))
    put(tmp_path / "labels/gone.txt", "")
    places = ["labels/gone.txt", *(f"labels/a.txt, line {number}" for number in range(2, 7))]
    assert [message.split(":")[0] for message in faults(tmp_path)] == places
