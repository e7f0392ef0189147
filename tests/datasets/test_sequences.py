import pytest

from tumordet.datasets.sequences import Protocol, classify

DESCRIPTIONS = {
    "contrast T1": [
        "AX T1 POST", "t1_mprage_sag_p2_iso_KM", "Ax T1 FSE +C", "T1+C", "sT1W_3D_TFE Gd", "AxT1Post", "AXT1POST",
        "3DT1 GADO", "T1 C+", "t1ce", "T1 FLAIR post", "CE T1", "pre-op T1 gad", "T1 non FS post", "FSPGR BRAVO+C",
        "T1 w/o FS post", "T1 post-contrast", "T1 SE Gd-DTPA", "Ax 3D IR prep FSPGR +C", "T1 SE mdc",
        "T1 con contraste", "T1 nach KM", "T1 après gado", "t1_vibe_dixon_KM_W", "T1 fat sat post", "T1 presat +C",
        "T1 in phase post", "sub-01 T1 post", "T1 C+ - repeat",
    ],
    "T1": ["anat-T1w", "MPRAGE", "T1 FLAIR", "post-op T1", "T1 BRAIN W/WO CONTRAST", "T1 pre and post", "t1_space",
           "T1 IR prep", "T1 C-spine", "T1 sans et avec gado"],
    "T1 without contrast": [
        "AX T1 PRE", "T1 pre-contrast", "T1 non contrast", "t1_se_nativ", "T1 w/o", "T1 wo gad", "T1 3D senza mdc",
        "T1 sin contraste", "T1 vor KM", "T1 avant injection", "3DT1 sans Gado", "AX T1 C-", "AX T1 C- FS", "T1 -C",
        "T1 sem contraste", "T1 pré gado", "T1 zonder contrast", "T1 ohne KM", "T1 s/c", "T1precontrast", "T1 no Gd",
    ],
    "a MIP": ["T1 +C MIP", "t1_mprage_KM_MIP_COR", "mIP_Images(SW)"],
    "a subtraction": ["t1_mprage_KM_SUB", "T1 post subtraction"],
    "a phase image": ["Pha_Images", "T1 post phase"],
    "a fat image": ["t1_vibe_dixon_tra_KM_F", "FAT: Ax T1 IDEAL +C"],
    "an opposed-phase image": ["t1_vibe_dixon_tra_KM_opp", "OutPhase: Ax T1 +C"],
    "SWI": ["Mag_Images", "SWI +C"],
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
        (Protocol("T1 post", ("ORIGINAL", "PRIMARY", "P", "ND")), "a phase image"),
        (Protocol("T1 post", ("ORIGINAL", "PRIMARY", "PHASE MAP", "P", "FFE")), "a phase image"),
        (Protocol("T1 post", ("ORIGINAL", "PRIMARY", "M_FFE", "M", "FFE")), "contrast T1"),
        (Protocol("T1 post", ("DERIVED", "PRIMARY", "DIXON", "FAT")), "a fat image"),
        (Protocol("T1 post", ("DERIVED", "SECONDARY", "MIP_SAG")), "a MIP"),
        (Protocol("T1 post", ("DERIVED", "PRIMARY", "M", "SUB")), "a subtraction"),
        (Protocol("T1 post", echo=100, repetition=4000), "T2"),
        (Protocol("Brain +C", echo=20, repetition=28, agent="Gadovist"), "SWI"),
        (Protocol("Brain", echo=20, repetition=600, scanning=("GR",)), "T2"),
        (Protocol("Brain", echo=30, repetition=2000, scanning=("EP",)), "echo-planar"),
        (Protocol("Ax FLAIR +C", echo=22, repetition=2000, inversion=800), "contrast T1"),
        (Protocol("CISS", echo=3, repetition=6), "T2"),
    ],
)
def test_timing_agent_and_image_type(protocol, sequence):
    assert classify(protocol)[0] == sequence
