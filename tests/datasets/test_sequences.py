import pytest

from tumordet.datasets.sequences import Protocol, classify

DESCRIPTIONS = {
    "contrast T1": [
        "AX T1 POST", "t1_mprage_sag_p2_iso_KM", "Ax T1 FSE +C", "T1+C", "sT1W_3D_TFE Gd", "AxT1Post", "AXT1POST",
        "3DT1 GADO", "T1 C+", "t1ce", "T1 FLAIR post", "CE T1", "pre-op T1 gad", "T1 non FS post", "FSPGR BRAVO+C",
        "T1 w/o FS post", "T1 post-contrast", "T1 SE Gd-DTPA",
    ],
    "T1": ["anat-T1w", "MPRAGE", "T1 FLAIR", "post-op T1", "T1 BRAIN W/WO CONTRAST", "T1 pre and post", "t1_space"],
    "T1 without contrast": ["AX T1 PRE", "T1 pre-contrast", "T1 non contrast", "t1_se_nativ", "T1 w/o", "T1 wo gad"],
    "T2": ["t2_tse_tra", "Ax T2 PROPELLER", "T2W post", "T2*", "CISS"],
    "FLAIR": ["Ax T2 FLAIR", "FLAIR +C", "t2_tirm_tra_dark-fluid", "FLAIR MPR", "3DFLAIR"],
    "DWI": ["ep2d_diff_3scan_trace", "dADC", "Ax DWI b1000"],
    "localizer": ["localizer", "AAHead_Scout", "3-pl T2* FGRE", "T1 Survey"],
    "perfusion": ["T1 perfusion +C"],
    "unknown sequence": ["", "Patient1", "T10-T12", "Brain"],
}  # fmt: skip


@pytest.mark.parametrize("sequence", DESCRIPTIONS)
def test_descriptions(sequence):
    assert {text: classify(Protocol(text))[0] for text in DESCRIPTIONS[sequence]} == dict.fromkeys(
        DESCRIPTIONS[sequence], sequence
    )


@pytest.mark.parametrize(
    ("protocol", "sequence"),
    [
        (Protocol(echo=12, repetition=500), "T1"),
        (Protocol(echo=12, repetition=500, agent="Gadovist"), "contrast T1"),
        (Protocol(echo=12, repetition=500, agent="NONE"), "T1"),
        (Protocol("T1 pre", agent="Gadovist"), "T1 without contrast"),
        (Protocol(echo=3, repetition=2300, inversion=900), "T1"),
        (Protocol(echo=100, repetition=4000, agent="Gadovist"), "T2"),
        (Protocol(echo=120, repetition=9000, inversion=2500), "FLAIR"),
        (Protocol(echo=15, repetition=3000), "proton density"),
        (Protocol("T1", ("ORIGINAL", "PRIMARY", "LOCALIZER")), "localizer"),
        (Protocol("", ("ORIGINAL", "FLUID_ATTENUATED"), echo=120), "FLAIR"),
    ],
)
def test_timing_agent_and_image_type(protocol, sequence):
    assert classify(protocol)[0] == sequence
