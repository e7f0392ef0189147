from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.fakes import head
from support.scans import CORONAL, SAGITTAL, dicom_series, nifti_image, whole_head
from tumordet.core.messages.scans import Doubt
from tumordet.datasets.reading import read_scan
from tumordet.detector.all_clear import doubts_about

HEAD = whole_head(80, 96, 80)  # at 2 mm, from the bottom up
WITH_NECK = np.concatenate([HEAD[20:21].repeat(30, 0), HEAD[20:]])
SLICE = head(lesions=())[0]


def doubts(given, **options):
    return [doubt.kind for doubt in doubts_about(read_scan(given, **options))]


def placed(volume, axes="LPS"):
    return nifti_image(volume, spacing=(2, 2), step=2, axes=axes)


@pytest.mark.parametrize("axes", ["LPS", "RAI", "ASL"])
def test_a_whole_head_is_cleared_in_any_axis_order(axes):
    for volume in (HEAD, WITH_NECK, np.pad(HEAD, 30)):
        assert doubts(placed(volume, axes)) == []


def test_clinical_series_of_5_mm_with_gaps_are_cleared_in_each_plane():
    top_down = WITH_NECK[::-1]
    for volume, options in (
        (WITH_NECK[-70::3], {}),
        (top_down.transpose(1, 0, 2)[::3], {"orientation": CORONAL}),
        (top_down.transpose(2, 0, 1)[::3], {"orientation": SAGITTAL}),
    ):
        assert doubts(dicom_series(volume, spacing=(2, 2), step=6.5, SliceThickness=5, **options)) == []


@pytest.mark.parametrize("axes", ["LPS", "ASL"])
@pytest.mark.parametrize(
    "volume",
    [
        WITH_NECK[-35:],
        WITH_NECK[:-25],
        HEAD[35:45],
        HEAD[:, :50],
        HEAD[:, :, 30:],
        HEAD * (np.arange(80) < 50)[:, None, None].astype(np.uint16),
        HEAD * (np.arange(80) != 40)[:, None, None].astype(np.uint16),
    ],
    ids=["top", "no vertex", "middle", "front", "left", "half zeros", "blank slice"],
)
def test_part_of_a_head_is_not(volume, axes):
    assert doubts(placed(volume, axes)) == [Doubt.SLAB]


def test_an_array_needs_its_spacing_and_then_may_lie_either_way_up():
    assert doubts(WITH_NECK) == [Doubt.UNPLACED]
    assert doubts(WITH_NECK, spacing=2) == doubts(WITH_NECK[::-1], spacing=2) == []
    assert doubts(HEAD[35:45], spacing=2) == [Doubt.SLAB]


def test_gaps_and_other_sequences():
    scan = read_scan(placed(HEAD))
    assert doubts_about(replace(scan, has_gaps=True)) == [Doubt.GAPS()]
    assert doubts_about(replace(scan, other_sequence="T2")) == [Doubt.OTHER_SEQUENCE(sequence="T2")]


def test_a_lone_slice_needs_no_millimetres_but_those_it_has_must_fit_a_head():
    assert doubts(SLICE) == doubts(SLICE, spacing=2) == doubts(np.pad(SLICE, 200)) == []
    assert doubts(SLICE, spacing=0.4) == [Doubt.SMALL_HEAD]


@pytest.mark.parametrize("grid", [(1, 2), (2, 1), (2, 2), (3, 3), (5, 6)])
@pytest.mark.parametrize(
    "panel", [SLICE, SLICE[6:-6, 5:-5], np.pad(SLICE, 4, constant_values=255)], ids=["plain", "touching", "framed"]
)
def test_a_picture_of_several_heads(panel, grid):
    assert doubts(np.tile(panel, grid)) == [Doubt.SEVERAL_HEADS]


def test_unlike_heads_side_by_side_and_a_stack_of_montages():
    smaller = np.pad(cv2.resize(SLICE, (70, 70)), ((0, 26), (40, 0)))
    assert doubts(np.hstack([SLICE, smaller])) == [Doubt.SEVERAL_HEADS]
    assert doubts(placed(np.tile(HEAD, (1, 1, 2)))) == [Doubt.SEVERAL_HEADS]


def test_real_healthy_heads_and_nearly_all_real_slices_raise_no_doubt(real_data, monkeypatch):
    # Some of these heads' values wrapped round, which leaves their outlines as they were.
    monkeypatch.setattr("tumordet.detector.all_clear.has_wrapped_values", lambda _: False)
    heads = sorted((real_data / "heads").glob("healthy_*"))
    assert [doubts(path) for path in heads] == [[]] * 9
    slices = sorted((real_data / "tumor_free").glob("*.jpg"))[::5]
    assert np.mean([not doubts(path) for path in slices]) >= 0.99


def test_values_that_wrapped_round_in_eight_bits_clear_nothing():
    head = whole_head() * np.random.default_rng(0).uniform(0.6, 1.2, whole_head().shape)
    scaled, wrapped = (head / 4).astype(np.uint8), head.astype(np.uint16).astype(np.uint8)
    assert doubts_about(read_scan(nifti_image(scaled))) == []
    assert doubts_about(read_scan(nifti_image(wrapped))) == [Doubt.WRAPPED()]
