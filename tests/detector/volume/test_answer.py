from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from support.fakes import fake_detector
from support.phantoms import COLUMNS, ROWS, SPACING, answer, axial_scan, ellipsoid, patch, prediction
from tumordet.datasets.scan import Geometry, Scan


def verdict(result):
    return result.label, result.confidence


def through(indices, *masks, **options):
    return {index: prediction(*masks, **options) for index in indices}


@pytest.mark.parametrize("radii", [(14, 8, 6), (6, 14, 8), (6, 8, 14)])
def test_an_ellipsoid_has_its_true_volume_and_diameters(radii):
    lesion = ellipsoid((40, ROWS, COLUMNS), (1, *SPACING), (20.5, 44.3, 31.7), radii)
    (found,) = fake_detector().predict(axial_scan(40, lesion=lesion)).lesions
    assert found.volume_ml == pytest.approx(4 / 3 * np.pi * np.prod(radii) / 1000, rel=0.04)
    assert found.volume_ml == pytest.approx(lesion.sum() * 1.2 / 1000, abs=0.001)
    assert found.diameter_mm == pytest.approx(28, abs=1.2)
    assert found.in_plane_diameter_mm == pytest.approx(2 * max(radii[1:]), abs=1.5)
    assert [found.first_slice, found.last_slice] == list(np.flatnonzero(lesion.any((1, 2)))[[0, -1]])
    assert found.key_slice in (20, 21)


@pytest.mark.parametrize(("column", "side"), [(10, "right"), (35, "midline"), (60, "left")])
def test_the_side_is_from_the_middle_of_the_head_not_of_the_scanner(column, side):
    assert answer(axial_scan(), through(range(5, 10), patch(column=column))).lesions[0].side == side


def test_sagittal_slices_give_a_side_only_if_they_reach_across_the_head():
    pixels = ellipsoid((30, ROWS, COLUMNS), (4, *SPACING), (58, 44, 32), (56, 42, 30)) * np.uint8(90)
    origins = np.outer(np.arange(30), [-4.0, 0, 0])
    geometry = Geometry(origins, np.array([0, 0, -1.5]), np.array([0, 0.8, 0]), 4.0)
    whole = Scan("sagittal", pixels, SPACING, geometry)
    slab = replace(whole, pixels=pixels[:12], geometry=replace(geometry, origins=origins[:12]))
    assert answer(whole, through([8, 9], patch())).lesions[0].side == "left"
    assert answer(slab, through([8, 9], patch())).lesions[0].side is None


@pytest.mark.parametrize(
    ("step", "slices", "kept"),
    [(1, 1, False), (0.9999, 5, True), (0.5, 2, False), (0.5, 10, True), (2, 3, True), (5, 1, True)],
)
def test_the_support_that_a_lesion_needs_is_in_millimetres(step, slices, kept):
    result = answer(axial_scan(step=step), through(range(6, 6 + slices), patch()))
    assert (len(result.lesions), len(result.set_aside)) == (kept, not kept)
    assert verdict(result) == (("glioma", "high") if kept else ("no_tumor", "moderate"))


def test_a_scan_thinner_than_the_rule_keeps_what_all_its_slices_show():
    assert verdict(answer(axial_scan(2), through([0, 1], patch()))) == ("glioma", "high")


def test_what_is_set_aside_leaves_the_findings_but_not_the_result():
    small, large = patch(40, 50, 4, 4), patch(rows=12, columns=20)
    result = answer(axial_scan(), {**through(range(3, 8), small), 5: prediction(large, small), 15: prediction(large)})
    assert [(lesion.number, lesion.first_slice) for lesion in result.lesions] == [(1, 3)]
    assert sorted(lesion.key_slice for lesion in result.set_aside) == [4, 14]
    assert [lesion.number for lesion in result.set_aside] == [2, 3]
    shared, alone = result.slices[5], result.slices[15]
    assert [finding.area_px for finding in shared.findings] == [16]
    assert np.array_equal(shared.set_aside[0].mask.decode(), large)
    assert (shared.label, alone.label, alone.findings, len(alone.set_aside)) == ("glioma", "indeterminate", [], 1)


def test_one_missed_thin_slice_does_not_cut_a_lesion_but_a_thick_one_does():
    readings = through([4, 5, 7, 8], patch())
    assert len(answer(axial_scan(step=1), readings).lesions) == 1
    assert len(answer(axial_scan(step=5), readings).lesions) == 2


def test_a_lesion_has_one_type_that_its_larger_slices_decide():
    small = through([4, 5, 6], patch(rows=2, columns=2), types=(0.9, 0.1, 0))
    result = answer(axial_scan(step=5), small | through([7, 8], patch(rows=12, columns=20)))
    assert [lesion.label for lesion in result.lesions] == [result.label] == ["glioma"]
    assert {finding.label for one in result.slices for finding in one.findings} == {"glioma"}
    assert result.probabilities["glioma"] == pytest.approx(0.98 * (12 * 0.1 + 480 * 0.96) / 492, abs=1e-5)


def test_a_sure_lesion_leads_a_larger_one_that_was_barely_found():
    weak = through([2, 3, 4], patch(rows=12, columns=20), score=0.55, types=(0, 0, 1))
    result = answer(axial_scan(step=5), weak | through([10, 11, 12], patch()))
    assert verdict(result) == ("glioma", "high")
    assert [lesion.label for lesion in result.lesions] == ["glioma", "pituitary"]


def test_a_faint_lesion_is_set_aside_but_the_faint_ends_of_a_clear_one_stay():
    clear = through([3, 5], patch(), score=0.6) | through([4], patch(), score=0.91)
    result = answer(axial_scan(step=5), clear | through([10, 11], patch(rows=12, columns=20), score=0.45))
    spans = [[(one.first_slice, one.last_slice) for one in group] for group in (result.lesions, result.set_aside)]
    assert spans == [[(3, 5)], [(10, 11)]]


def test_between_clear_and_reported_the_scan_is_indeterminate_and_shows_why():
    scan = axial_scan(step=5)
    results = [answer(scan, through([5, 6], patch(), score=score)) for score in (0.12, 0.3, 0.45, 0.55, 0.7, 0.95)]
    assert [(*verdict(one), len(one.lesions), len(one.set_aside)) for one in results] == [
        ("no_tumor", "high", 0, 0),
        ("no_tumor", "moderate", 0, 1),
        ("indeterminate", "low", 0, 1),
        ("indeterminate", "low", 1, 0),
        ("glioma", "moderate", 1, 0),
        ("glioma", "high", 1, 0),
    ]


def test_separate_pieces_of_one_outline_are_one_lesion():
    pieces = patch(rows=12, columns=20) | patch(40, 50, 2, 2)
    (lesion,) = answer(axial_scan(step=5), through([5, 6], pieces)).lesions
    assert lesion.volume_ml == pytest.approx(2 * 244 * 1.2 * 5 / 1000)


def test_an_unsure_type_is_indeterminate_and_keeps_its_outline():
    result = answer(axial_scan(), through(range(4, 9), patch(), types=(0.45, 0.55, 0)))
    assert verdict(result) == ("indeterminate", "low")
    assert result.lesions[0].label == "glioma" and result.slices[5].findings


def test_missing_slices_inside_a_lesion_are_filled_in_and_those_beside_it_are_not():
    scan = axial_scan(6, 5, positions=[0, 5, 10, 30, 35, 150])
    assert answer(scan, through([1, 2, 3, 4], patch())).lesions[0].volume_ml == pytest.approx(72 * 35 / 1000)


def test_nothing_found_is_confident_only_where_all_was_seen():
    clear = axial_scan()
    assert verdict(answer(clear, {})) == ("no_tumor", "high")
    assert verdict(answer(axial_scan(4, positions=[0, 1, 2, 9]), {})) == ("indeterminate", "low")
    assert verdict(answer(replace(clear, other_sequence="T2"), {})) == ("indeterminate", "low")
    assert verdict(answer(clear, through(range(5), doubt="Not a head."))) == ("no_tumor", "moderate")
    assert verdict(answer(clear, through(range(12), doubt="Not a head."))) == ("indeterminate", "low")
    assert verdict(answer(clear, through([8], presence=0.48))) == ("no_tumor", "moderate")
    assert verdict(answer(clear, through(range(8, 13), presence=0.48))) == ("indeterminate", "low")


def test_padding_and_air_are_no_reason_for_doubt_unless_it_is_all_there_is():
    class DoubtsTheDark:
        def read(self, image, detail):
            return prediction(doubt="Blank." if image.pixels.max() < 20 else None)

    detector, scan = replace(fake_detector(), model=DoubtsTheDark()), axial_scan(90, 4)
    scan = replace(
        scan, spacing=(3, 2), geometry=replace(scan.geometry, down=np.eye(3)[1] * 3, across=np.eye(3)[0] * 2)
    )
    scan.pixels[:] = ellipsoid(scan.pixels.shape, (4, 3, 2), (280, 88, 79), (70, 84, 70)) * np.uint8(90)
    scan.pixels[15:50] = np.random.default_rng(0).integers(0, 8, (35, ROWS, COLUMNS))
    assert verdict(detector.predict(scan)) == ("no_tumor", "high")
    scan.pixels[:] = 0
    assert verdict(detector.predict(scan)) == ("indeterminate", "low")


def test_findings_in_doubted_slices_give_no_confident_tumour():
    assert verdict(answer(axial_scan(), through(range(20), patch(), doubt="Not a head."))) == ("indeterminate", "low")


def test_another_sequence_gives_lesions_without_a_type():
    result = answer(axial_scan(step=5, other_sequence="FLAIR"), through(range(4, 9), patch()))
    assert (result.label, result.lesions[0].label, result.lesions[0].probabilities) == ("tumor", "tumor", {})
    assert result.probabilities["no_tumor"] == pytest.approx(0.02)
    assert any("FLAIR" in note for note in result.notes)


def test_a_classifier_is_held_to_the_same_rule():
    assert verdict(answer(axial_scan(), through(range(4, 9), presence=0.99))) == ("glioma", "high")
    assert verdict(answer(axial_scan(), through([4, 9, 14], presence=0.99))) == ("no_tumor", "moderate")
    assert verdict(answer(axial_scan(step=5), through([4], presence=0.99))) == ("glioma", "high")


def test_no_millimetres_are_invented():
    unplaced = answer(axial_scan(spacing=None, geometry=None), through([4], patch())).lesions[0]
    boxed = answer(axial_scan(), through([4, 5, 6], patch(), outlined=False)).lesions[0]
    assert (unplaced.side, unplaced.volume_ml, unplaced.diameter_mm) == (None, None, None)
    assert (boxed.side, boxed.volume_ml, boxed.diameter_mm) == ("right", None, None)


def test_a_lone_slice_has_a_side_and_a_diameter_but_no_volume():
    scan = axial_scan(1)
    scan.pixels[:, ::2, ::2] //= 2  # an even grey would be taken for a screenshot's panel
    scan.pixels[:, ::3, ::3] //= 2
    (lesion,) = answer(scan, through([0], patch(rows=1, columns=20))).lesions
    assert (lesion.side, lesion.diameter_mm, lesion.volume_ml) == ("right", 16.0, None)


@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=2, max_size=8), st.sampled_from([4.0, 6.5]))
def test_lesions_are_the_connected_parts_and_no_finding_is_lost(present, step):
    places = [patch(column=column) for column in (5, 30, 55)]
    found = [prediction(*(mask for mask, there in zip(places, row, strict=True) if there)) for row in present]
    result = answer(axial_scan(len(present), step), dict(enumerate(found)))

    assert (len(result.lesions), len(result.set_aside)) == (ndimage.label(present, [[0, 1, 0]] * 3)[1], 0)
    assert [len(one.findings) for one in result.slices] == list(np.sum(present, 1))
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert (result.probabilities["no_tumor"] > 0.5) == (not result.lesions)
