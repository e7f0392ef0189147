import numpy as np
import pytest

from support.labelled import DISC, DISC_BOX, by_source, faults, put, truths
from support.scans import phantom, write_dicom, write_nifti
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.reading import read_sets

CLEAN = """path,label,mask,box,patient,fold
scans/é.png,glioma,masks/1.png,,7,1
scans/é.png,pituitary,,50 60 55.5 70,7,1
scans/b.png,no_tumor,,,Müller,2
scans/c.png,,,,9,2
"""


@pytest.fixture
def folder(tmp_path):
    for name in "ébc":
        put(tmp_path / f"scans/{name}.png")
    put(tmp_path / "masks/1.png", DISC)
    return tmp_path


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace("55.5", "55,5").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Our study,,\n\n" + CLEAN.replace("path,label", " File Name , Diagnosis") + ",,,,,\n").encode(),
        CLEAN.replace("/", "\\").replace("é", "e\u0301").replace("b.png", "B.PNG").encode(),
        CLEAN.replace(",7,1", ",7.0,0.0").replace(",2\n", ",1.0\n").replace(",,", ",NA,").encode(),
        (CLEAN.replace("50 60 55.5 70", '"[50, 60, 55.5, 70]"') + CLEAN).encode(),
    ],
    ids=["clean", "bom", "semicolons", "utf-16", "title", "windows paths", "data frame", "pasted twice"],
)
def test_a_manifest_as_spreadsheets_save_it(folder, saved):
    put(folder / "labels.csv", saved)
    labelled = read_sets([folder])
    assert [(scan.source, scan.label, scan.person, scan.fold) for scan in labelled.scans] == [
        ("scans/b.png", "no_tumor", "Müller", 2),
        ("scans/é.png", "glioma", "7", 1),
    ]
    assert (labelled.classes, labelled.unlabelled) == (["glioma", "pituitary"], ["scans/c.png"])
    (truth,) = labelled.scans[1].load()[1]
    assert [(one.label, one.box) for one in truth.regions] == [("glioma", DISC_BOX), ("pituitary", (50, 60, 55.5, 70))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("scans/z.png,glioma,,,,", "scans/z.png is not in"),
        (",glioma,,,,", "no file is named"),
        ("scans/c.png,0,,,,", "is a number"),
        ("scans/c.png,glioma,,1 2 3,,", "not four numbers"),
        ("scans/c.png,glioma,,9 9 5 5,,", "no area"),
        ("scans/c.png,healthy,,1 1 5 5,,", "there is a box"),
        ("scans/c.png,glioma,,,1.23E+11,", "rounded the patient"),
        ("scans/c.png,glioma,,,,1.5", "not a whole number"),
        ("scans/c.png,glioma,,1,2,3,4,,", "9 cells under 6 headings"),
        ("scans/b.png,no_tumor,,,8,2", "another patient or fold"),
    ],
)
def test_a_broken_row_is_named_by_its_line(folder, row, cause):
    put(folder / "m.csv", CLEAN + row)
    (message,) = faults(folder)
    assert message.startswith("m.csv, line 6: ")
    assert cause in message


def test_rows_that_contradict_each_other(folder):
    with pytest.raises(InputError, match="line 6: labelled both no_tumor and glioma"):
        truths(put(folder / "m.csv", CLEAN + "scans/é.png,no_tumor"))


def test_a_manifest_without_a_header(folder):
    with pytest.raises(InputError, match="has no header"):
        read_sets([put(folder / "m.csv", "scans/b.png,glioma")])


def test_only_the_named_slices_of_a_volume_are_labelled(folder):
    write_nifti(folder / "v.nii", phantom()[0])
    write_dicom(folder / "series", phantom()[0])
    rows = ["v.nii,glioma,masks/1.png,,2", "v.nii,no_tumor,,,0", "series,glioma,,1 2 8 9,3", "series,glioma,,,"]
    found = truths(put(folder / "m.csv", "\n".join(["path,label,mask,box,slice", *rows])))
    assert [(truth.index, truth.label) for truth in found["v.nii"]] == [(0, "no_tumor"), (2, "glioma")]
    assert np.array_equal(found["v.nii"][1].regions[0].mask, DISC)
    assert [(truth.index, truth.regions[0].box) for truth in found["series"]] == [(3, (1, 2, 8, 9))]
    for row, cause in (("v.nii,glioma,,1 2 8 9,", "say which"), ("v.nii,glioma,,,6", "no slice 6")):
        with pytest.raises(InputError, match=f"line 2: .*{cause}"):
            truths(put(folder / "m.csv", f"path,label,mask,box,slice\n{row}"))


def test_named_parts_and_paths_outside_the_folder(folder):
    rows = [f"{folder}/scans/b.png,yes,Train", "../scans/c.png,no,val", "../scans/é.png,yes,TEST"]
    manifest = put(folder / "lists/m.csv", "\n".join(["path,label,split", *rows]))
    assert by_source("fold", manifest) == {"../scans/b.png": 0, "../scans/c.png": 0, "../scans/é.png": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive(folder, encoding):
    put(folder / "m.csv", "path,label,patient\nscans/b.png,glioma,Nuë Gönö-Viçfönü".encode(encoding))
    assert by_source("person", folder) == {"scans/b.png": "Nuë Gönö-Viçfönü"}
