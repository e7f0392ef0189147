from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fakes import fake_detector, head
from support.phantoms import answer, axial_scan, patch, prediction
from support.scans import phantom, write_dicom, write_nifti
from support.visits import visit
from tumordet.core.boxes import box_of
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Orientation, Scan
from tumordet.detector.results import confidence_of
from tumordet.reporting.contact_sheet import TILE_SIDE, TILES, draw_contact_sheet, draw_overview, shown_slices
from tumordet.reporting.lettering import WHITE, captioned, draw_tag
from tumordet.reporting.names import stem_for
from tumordet.reporting.overlay import PALETTE, draw_overlay, draw_slice
from tumordet.reporting.view import View
from tumordet.reporting.wording import headline, lesion_words, percent, percent_with_reason, tier_words, whole_percent

GLIOMA_COLOUR = PALETTE[1]


def stored(tmp_path, how):
    """One patient, with a lesion at the front on the right, stored in several ways."""
    volume = phantom(8, lesion_slices=(2, 3, 4))[0]
    if how == "dicom":
        write_dicom(tmp_path, volume[:, ::-1, ::-1], orientation=(-1, 0, 0, 0, -1, 0))
        return read_scan(tmp_path)
    return read_scan(write_nifti(tmp_path / "a.nii", volume, axes=how))


@pytest.mark.parametrize("how", ["LPS", "RAS", "ASL", "IRP", "dicom"])
def test_the_patients_right_is_on_the_left_under_an_r(tmp_path, how):
    scan = stored(tmp_path, how)
    result, view = fake_detector().predict(scan), View.of(scan)
    (lesion,) = result.lesions
    picture = draw_slice(view, result.slices[lesion.key_slice])
    assert lesion.side == "right" and view.marks == {"left": "R", "right": "L", "top": "A", "bottom": "P"}
    assert view.width / view.height == pytest.approx(80 * 0.7 / (96 * 0.9), abs=0.002)
    rows, columns = np.nonzero(view.image(lesion.key_slice)[..., 0] > 200)
    assert (rows.mean() / view.height, columns.mean() / view.width) == pytest.approx((30.5 / 96, 25.5 / 80), abs=0.005)
    assert GLIOMA_COLOUR in map(tuple, picture[rows.max() - 2 : rows.max() + 4, round(columns.mean())])

    expected = view.image(lesion.key_slice)
    draw_tag(expected, "R", (0, (view.height - 1.4 * 21) / 2), 21, WHITE)
    edge = np.s_[view.height // 2 - 20 : view.height // 2 + 20, :25]
    assert np.array_equal(picture[edge], expected[edge]) and picture[edge].max() > 200


def test_a_mirrored_turn_is_still_shown_radiologically():
    view = View.of(axial_scan(orientation=Orientation(flip_columns=True)))
    assert view.marks["left"] == "R" and box_of(view.mask(patch(column=5)))[2] < view.width / 2


def test_a_picture_gets_no_marks():
    scan = Scan("a", head(lesions=())[0][None])
    view = View.of(scan)
    assert np.array_equal(draw_slice(view, fake_detector().predict(scan).slices[0]), view.image(0))


@given(st.builds(Orientation, st.booleans(), st.booleans(), st.booleans()), st.integers(0, 50), st.integers(0, 65))
def test_boxes_masks_and_pixels_land_together(orientation, row, column):
    mask = patch(row, column)
    view = View.of(Scan("a", mask[None] * np.uint8(200), (1.5, 0.8), orientation=orientation), 300)
    assert box_of(view.mask(mask)) == pytest.approx(view.box(box_of(mask)), abs=1)
    assert box_of(view.image(0)[..., 0] > 127) == pytest.approx(view.box(box_of(mask)), abs=1)


@pytest.mark.parametrize("scale", [0.4, 1, 20])
def test_an_overlay_is_as_legible_at_any_size(scale):
    scan = Scan("a", cv2.resize(head()[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)[None])
    picture = draw_overlay(scan, fake_detector().predict(scan).slices[0])
    assert picture.dtype == np.uint8 and picture.shape[0] > 768 and picture.shape[1] == pytest.approx(640, abs=10)
    assert 2000 < np.count_nonzero((picture == GLIOMA_COLOUR).all(-1)) < 6000


def test_a_tag_does_not_hide_another_finding():
    scan, upper, lower = axial_scan(1), patch(20), patch(27)
    view = View.of(scan)
    picture = draw_slice(view, answer(scan, {0: prediction(upper, lower)}).slices[0])
    inside = cv2.erode(view.mask(upper | lower).view(np.uint8), np.ones((9, 9))) > 0
    assert np.array_equal(picture[inside], view.image(0)[inside])


def test_an_indeterminate_answer_keeps_its_outline_and_asks_for_review():
    scan = axial_scan(1)
    result = answer(scan, {0: prediction(patch(), types=(0.45, 0.55, 0))})
    assert (draw_overlay(scan, result.slices[0]) == GLIOMA_COLOUR).all(-1).any()
    assert (headline(result), tier_words(result)) == ("Indeterminate", "low confidence: needs expert review")


def test_words():
    moderate = answer(axial_scan(step=3), {index: prediction(patch(), types=(0.2, 0.8, 0)) for index in (4, 5, 6)})
    assert tier_words(moderate) == "moderate confidence (78%): flagged, check it"
    assert (
        lesion_words(moderate.lesions[0]) == "glioma, right, 0.65 ml, 13 mm across, slices 5 to 7, moderate confidence"
    )
    assert [percent(value) for value in (0.8499, 0.85, 0.9999)] == ["84%", "85%", "99%"]


def test_class_names_in_any_script_look_different():
    def tag(text):
        picture = np.zeros((30, 200, 3), np.uint8)
        draw_tag(picture, text, (500, -10), 16, WHITE)
        return picture.tobytes()

    assert len({tag(text) for text in ("é", "e", "ж", "λ", "脳", "膜", "?")}) == 7


def test_a_long_caption_wraps():
    picture = np.zeros((10, 600, 3), np.uint8)
    short, long = (captioned(picture, [(text, 15, WHITE)]) for text in ("word", "word " * 50 + "x" * 200))
    assert long.shape[1] == 600 and long.shape[0] > short.shape[0] + 5 * 20 and long[10:, -8:].max() < 30


def test_one_contact_sheet_shows_every_lesion_of_a_long_volume():
    scan = axial_scan(150)
    readings = {index: prediction(patch(rows=12)) for index in range(10, 90)}
    readings |= {index: prediction(patch(column=60)) for index in (120, 121, 122)}
    result = answer(scan, readings | {index: prediction(patch(column=60), score=0.5) for index in (140, 141, 142)})
    shown = shown_slices(result)
    assert len(set(shown)) == TILES and {10, 120, 140} <= set(shown)
    assert 3 * TILE_SIDE < draw_contact_sheet(scan, result).shape[0] < 4 * TILE_SIDE
    assert shown_slices(answer(replace(scan, pixels=scan.pixels[:3], geometry=None), {})) == [0, 1, 2]


@given(st.text(st.sampled_from("a./\\: \n脳\udcff"), max_size=300))
def test_any_name_gives_a_visible_path_inside_the_folder(name):
    parts = stem_for(name).split("/")
    assert all(part and not part.startswith(".") and "\\" not in part and len(part.encode()) <= 200 for part in parts)


@given(st.floats(0, 1))
def test_a_percent_is_the_nearest_that_keeps_the_tier_and_is_not_certainty(probability):
    shown = whole_percent(probability)
    assert shown < 100 and confidence_of(shown / 100) == confidence_of(probability)
    assert abs(shown - 100 * probability) <= (1 if shown in (59, 84, 99) else 0.5) + 1e-9


def test_a_tier_below_its_percent_has_a_reason_or_no_percent():
    result = answer(axial_scan(1), {0: prediction(patch(), score=0.84, doubt="this is a neck")})
    (lesion,) = result.lesions
    assert percent_with_reason(lesion.typed_score, lesion.confidence, result.slices) == "81% (but this is a neck)"
    assert percent_with_reason(lesion.typed_score, "moderate", result.slices) == "81%"
    capped = answer(axial_scan(1), {0: prediction(patch())}).model_copy(update={"confidence": "moderate"})
    assert tier_words(capped) == "moderate confidence: flagged, check it"


@pytest.mark.parametrize("grid", [{}, {"steps": (4.0, 0.8, 1.3), "tilt": (98, 0, 175), "reach": (-64, 64)}])
def test_the_overview_cuts_a_lesion_in_three_planes_in_true_proportions(grid):
    scan, result = visit([((-20, -25, 15), 14)], **grid)
    overview, sizes = draw_overview(scan, result), []
    for position in range(3):
        tile = overview[:TILE_SIDE, position * (TILE_SIDE + 4) :][:, :TILE_SIDE]
        x0, y0, x1, y1 = box_of(cv2.erode((tile.min(-1) > 180).view(np.uint8), np.ones((9, 9))))
        assert max(x0 + x1, y0 + y1) < TILE_SIDE  # the right, the front and the top are left or up in each plane
        assert (tile == GLIOMA_COLOUR).all(-1).any()
        sizes += [x1 - x0 + 8, y1 - y0 + 8]
    assert sizes == pytest.approx([28 * TILE_SIDE / 144] * 6, rel=0.15)


def test_without_distances_or_lesions_the_overview_is_the_contact_sheet():
    scan, result = visit([((0, 0, 0), 10)], steps=(8.0, 2.0, 2.0))
    for shown in ((replace(scan, geometry=None), result), visit(steps=(8.0, 2.0, 2.0))):
        assert np.array_equal(draw_overview(*shown), draw_contact_sheet(*shown))
