import shutil
import subprocess
from functools import partial

import pytest

from support import scans
from support.fakes import fake_detector, head
from support.serving import api, new_case, review
from tumordet.datasets.reading import read_scan
from tumordet.reporting.pdf.report import Section, report_bytes

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")


def words_of(content):
    found = subprocess.run(["pdftotext", "-raw", "-", "-"], input=content, capture_output=True, check=True)
    assert not found.stderr
    return " ".join(found.stdout.decode().split())


def report_of(scan, *texts):
    detector = fake_detector()
    return report_bytes([Section(scan, detector.predict(scan), partial(detector.heat, scan))], detector.info, *texts)


def test_a_volumes_report_has_its_measurements_four_pictures_and_the_limits(tmp_path):
    volume, mask = scans.phantom()
    scan, detector, asked = read_scan(scans.write_nifti(tmp_path / "a.nii", volume)), fake_detector(), []

    def heat(index):
        asked.append(index)
        return detector.heat(scan, index)

    content = report_bytes([Section(scan, detector.predict(scan), heat)], detector.info)
    millilitres = mask.sum() * 0.9 * 0.7 * 4 / 1000
    expected = ["glioma", "High confidence", f"{millilitres:.1f} ml", "right, slices 3 to 5", "Heat map"]
    expected += ["Not reviewed", "Model fake (fake), version 0", "not a diagnosis", "knows only these types"]
    assert [one for one in expected if one not in words_of(content)] == []
    assert content.count(b"/Subtype /Image") == 4
    assert asked == [2]


def test_without_spacing_there_are_no_millimetres_and_nothing_found_is_not_healthy():
    pixels, mask = head()
    words = words_of(report_of(read_scan(pixels)))
    assert f"{mask.sum()} pixels" in words and "mm" not in words
    words = words_of(report_of(read_scan(head(lesions=())[0])))
    assert "No tumour found" in words and "healthy" not in words


@pytest.mark.parametrize(
    "name",
    ['<img src="x.png"/> &amp; <b>(x)\\', "Müller Łukasz Ολυμπία Иванов", "脳腫瘍の疑い 뇌종양 $x^2$ 🧠", "मस्तिष्क"],
)
def test_names_and_notes_stay_text(name):
    assert words_of(report_of(read_scan(head()[0]), name, f"Note\n{name}")).count(name) == 2


def test_a_long_right_to_left_note_runs_over_pages_and_loses_nothing():
    words = words_of(report_of(read_scan(head()[0]), "bad \udcff byte", "\n" * 25 + "ورم الدماغ " * 150))
    assert "Page 2" in words and "bad ? byte" in words
    assert words.count("غ") == 150


def test_the_servers_report_has_the_review(tmp_path):
    with api(tmp_path / "store") as client:
        case = new_case(client, name="Ward 3")
        verdict = {"finding": 0, "decision": "accept", "label": "meningioma"}
        review(client, case, note="Dural tail.", verdicts=[verdict], boxes=[{"box": [5, 9, 25, 20], "label": "glioma"}])
        words = words_of(client.get(f"/api/cases/{case['id']}/report.pdf").content)
    expected = ["Ward 3", "changed to meningioma", "box of 20 by 11 pixels", "Reviewed by a reader.", "Dural tail."]
    assert [one for one in expected if one not in words] == []


def test_the_readers_answer_leads_the_report_and_the_models_stands_below(tmp_path):
    with api(tmp_path / "store") as client:
        case = new_case(client)
        review(client, case, verdicts=[{"finding": 0, "decision": "reject"}])
        words = words_of(client.get(f"/api/cases/{case['id']}/report.pdf").content)
    assert words.index("The reader's answer") < words.index("No tumour found") < words.index("answer was: Tumour")


def test_a_long_chinese_note_is_whole_follows_the_answer_and_stores_each_glyph_once():
    sentence = "右额叶见类圆形占位性病变。"
    content = report_of(read_scan(head()[0]), "", sentence * 300)
    words = words_of(content).replace(" ", "")
    assert words.count("额") == 300 and words.index("glioma") < words.index("额")
    assert 1 <= content.count(b"/Subtype /Form") <= len(sentence)
