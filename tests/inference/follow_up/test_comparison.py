import csv
import io
from dataclasses import replace

import numpy as np
import pypdf
import pytest

from support.visits import ball_ml, movement, outlined, visit
from tumordet.inference.follow_up import FollowUp, NoiseFloor, compare, follow_up_files
from tumordet.reporting.follow_up.picture import lesion_pairs
from tumordet.reporting.follow_up.wording import floor_line, headline, summary_lines
from tumordet.reporting.masks import label_volume
from tumordet.reporting.overlay import PALETTE
from tumordet.reporting.reslicing import transformed

MOVED = movement((12, -5, 8), (30, -45, 70))
FLOOR = NoiseFloor(percent=15, ml=0.3)
GROWING, STEADY, GOING, COMING = (22, 25, 5), (-22, 25, 0), (-20, -28, 10), (20, -28, -10)


@pytest.fixture(scope="module")
def busy():
    """Two visits on different oblique grids, with a lesion of each kind, and their comparison."""
    earlier = visit([(GROWING, (10, 7, 8)), (STEADY, 10), (GOING, 7)], tilt=(6, 0, 0))
    later = visit(
        [(GROWING, (15, 10, 11)), (STEADY, 10), (COMING, 6)],
        moved=MOVED,
        steps=(1.5, 1.2, 1.6),
        tilt=(0, 9, 0),
        noise=1,
    )
    return *earlier, *later, compare(*earlier, *later, noise_floor=FLOOR)


def test_the_movement_is_recovered_the_same_way_each_time(busy):
    points = np.array([GROWING, STEADY, GOING, COMING], float)
    found = transformed(np.array(busy[-1].registration.transform), points)
    assert np.abs(found - transformed(MOVED, points)).max() < 0.7
    assert compare(*busy[:4], noise_floor=FLOOR) == busy[-1]


def test_each_lesion_is_changed_steady_gone_or_new(busy):
    grown, steady, gone, new = changes = busy[-1].lesions
    assert [one.status for one in changes] == ["changed", "within_noise", "gone", "new"]
    assert grown.change_ml == pytest.approx(ball_ml(15, 10, 11) - ball_ml(10, 7, 8), rel=0.05)
    assert grown.change_percent == pytest.approx(100 * grown.change_ml / grown.earlier_ml, abs=0.1)
    assert abs(steady.change_percent) < 4
    assert (gone.later_ml, gone.change_percent, gone.earlier[0].side) == (0, -100, "right")
    assert (new.earlier_ml, new.change_percent, new.change_ml) == (0, None, pytest.approx(ball_ml(6), rel=0.1))
    assert np.linalg.norm(np.subtract(new.position_mm, COMING)) < 3
    assert busy[-1].total.later_ml == pytest.approx(sum(lesion.volume_ml for lesion in busy[3].lesions))


def test_diameters_are_those_of_the_same_planes_whatever_the_grid(busy):
    grown, steady, *_ = busy[-1].lesions
    for measured, expected in ((grown.earlier, (20, 14)), (grown.later, (30, 20)), (steady.later, (20, 20))):
        assert (measured[0].long_mm, measured[0].perpendicular_mm) == pytest.approx(expected, abs=1.3)
    assert grown.product_change_percent == pytest.approx(114, abs=20) and abs(steady.product_change_percent) < 8


def test_thick_slices_set_the_plane_for_both_scans():
    lesion = [((10, 0, 0), (8, 20, 12))]
    follow_up = compare(*visit(lesion), *visit(lesion, steps=(4.0, 1.0, 1.0), tilt=(90, 0, 0), reach=(-64, 64)))
    (change,) = follow_up.lesions
    assert (follow_up.plane, follow_up.plane_of) == ("coronal", "later") and "4.0 mm" in follow_up.notes[0]
    for measured in (*change.earlier, *change.later):
        assert (measured.long_mm, measured.perpendicular_mm) == pytest.approx((24, 16), abs=1.5)


def test_every_file_says_what_the_result_says(busy):
    follow_up, files = busy[-1], follow_up_files(*busy)
    assert FollowUp.model_validate_json(files["follow_up.json"]) == follow_up
    rows = list(csv.DictReader(io.StringIO(files["follow_up.csv"].decode("utf-8-sig"))))
    assert [(row["status"], float(row["change_ml"])) for row in rows] == [
        (one.status, one.change_ml) for one in follow_up.lesions
    ]
    pages = pypdf.PdfReader(io.BytesIO(files["follow_up.pdf"])).pages
    words, grown = " ".join(" ".join(page.extract_text().split()) for page in pages), follow_up.lesions[0]
    assert headline(follow_up) == "4 lesions: 1 larger, 1 within the noise floor, 1 gone, 1 new"
    for text in (words, " ".join(summary_lines(follow_up))):
        assert headline(follow_up) in text and f"+{grown.change_ml:.1f} ml (+{grown.change_percent:.0f}%)" in text
        assert f"{grown.later_product_mm2:.0f} mm²" in text
        assert not any(category in text.lower() for category in ("progress", "stable", "partial response"))


def test_the_pictures_show_a_lesion_at_one_place_in_both(busy):
    _, *pair = list(lesion_pairs(*busy))[1]
    spots = []
    for picture in pair:
        rows, columns = np.nonzero((picture == PALETTE[1]).all(-1))
        assert picture[rows.max() - 30, columns[rows == rows.max()][0]].min() > 240  # inside the outline
        spots.append((rows.max(), columns.min()))
    assert spots[0] == pytest.approx(spots[1], abs=6) and spots[0][1] < 256


def test_lesions_that_merge_or_split_are_one_change():
    apart, joined = visit([((-12, 0, 0), 7), ((12, 0, 0), 6)]), visit([((0, 0, 0), (22, 10, 10))])
    for first, second, words in ((apart, joined, "2 lesions merged"), (joined, apart, "split into 2")):
        follow_up = compare(*first, *second)
        (change,) = follow_up.lesions
        assert (len(change.earlier), len(change.later)) == (len(first[1].lesions), len(second[1].lesions))
        assert change.earlier_product_mm2 == pytest.approx(sum(one.product_mm2 for one in change.earlier), abs=0.1)
        assert change.status == "changed" and words in summary_lines(follow_up)[2]


def test_a_small_lesion_that_shifted_is_not_new_but_a_satellite_is():
    earlier = visit([((20, 20, 0), 2.5), ((-20, 0, 0), 9)])
    later = visit([((25, 20, 0), 2.5), ((-20, 0, 0), 9), ((-20, 15, 0), 3.5)])
    assert [one.status for one in compare(*earlier, *later).lesions] == ["within_noise", "new", "within_noise"]


@pytest.mark.parametrize("padded", [False, True])
def test_a_lesion_beyond_the_other_scan_is_neither_new_nor_smaller(padded):
    lesions = [((10, 10, 14), 10), ((-15, -10, 28), 6)]
    whole, slab = visit(lesions), visit(lesions, reach=(-50, 14))
    if padded:
        scan = replace(whole[0], pixels=whole[0].pixels * (np.arange(50) < 32)[:, None, None].astype(np.uint16))
        slab = scan, outlined(scan, scan.pixels == 260)
    follow_up = compare(*slab, *whole)
    cut, unseen = follow_up.lesions
    assert {cut.status, unseen.status} == {"not_comparable"} and follow_up.total is None
    assert cut.remarks == ["the earlier scan covers only part of it"] and cut.change_ml is None
    assert unseen.remarks == ["the earlier scan does not cover this place"] and unseen.earlier_ml is None


def set_aside(result):
    result.set_aside, result.lesions, result.label = result.lesions, [], "no_tumor"
    for one in result.slices:
        one.set_aside, one.findings = one.findings, []


def unjudged_slices(result):
    set_aside(result)
    for one in result.slices:
        one.label, one.set_aside = "indeterminate" if one.set_aside else "no_tumor", []


def indeterminate(result):
    unjudged_slices(result)
    result.label = "indeterminate"
    for one in result.slices:
        one.label = "no_tumor"


@pytest.mark.parametrize(
    ("doubt", "said"), [(set_aside, "set aside"), (unjudged_slices, "indeterminate"), (indeterminate, "indeterminate")]
)
def test_a_lesion_is_not_gone_where_the_later_scan_is_unsure(doubt, said):
    scan, result = visit([(STEADY, 8)])
    unsure = result.model_copy(deep=True)
    doubt(unsure)
    (change,) = compare(scan, result, scan, unsure).lesions
    assert (change.status, change.later_ml) == ("not_comparable", None) and said in change.remarks[0]


def test_a_lesion_that_thick_slices_could_miss_is_not_new():
    (change,) = compare(*visit(steps=(7.0, 1.5, 1.25)), *visit([((5, 5, 2), 2)], steps=(1.0, 1.5, 1.25))).lesions
    assert change.status == "not_comparable" and "thinner" in change.remarks[0] and change.later[0].long_mm > 2


def test_without_lesions_an_indeterminate_scan_is_not_called_clear():
    scan, result = visit()
    follow_up = compare(scan, result, scan, result)
    assert headline(follow_up) == "No lesion found in either scan"
    assert len(follow_up_files(scan, result, scan, result, follow_up)) == 4
    follow_up.later.label = "indeterminate"
    assert headline(follow_up).startswith("Indeterminate")


@pytest.mark.parametrize(
    ("earlier", "later", "within"),
    [(10, 11.5, True), (10, 11.6, False), (10, 8.4, False), (0.5, 0.8, True), (0.5, 0.9, False)],
)
def test_the_floor_is_the_greater_of_its_percent_and_its_ml(earlier, later, within):
    assert FLOOR.covers(earlier, later) == within


def test_only_a_faint_lesion_gets_the_wider_floor(busy):
    earlier, earlier_result, later, later_result, bright = busy
    wide = NoiseFloor(percent=15, ml=0.3, faint_percent=300)
    assert compare(*busy[:4], noise_floor=wide).lesions == bright.lesions

    def dimmed(scan, result):
        usual = np.median(scan.pixels[scan.pixels > scan.pixels.mean()])
        return replace(scan, pixels=np.where(label_volume(result) > 0, 0.8 * usual, scan.pixels)), result

    faint = compare(*dimmed(earlier, earlier_result), *dimmed(later, later_result), noise_floor=wide)
    assert (bright.lesions[0].status, faint.lesions[0].status) == ("changed", "within_noise")
    assert "For a faint lesion (1" in floor_line(faint) and "faint" not in floor_line(bright)
