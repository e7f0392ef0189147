import pytest

from tumordet.datasets import sequences
from tumordet.datasets.sequence_names import sequence_of_file

# For each sequence that a name can state, a word that states it.
WORDS = {
    sequences.PLAIN_T1: "t1n",
    sequences.T2: "t2",
    sequences.FLAIR: "flair",
    sequences.PROTON_DENSITY: "pd",
    sequences.DWI: "dwi",
    sequences.SWI: "swi",
    sequences.PERFUSION: "perfusion",
    sequences.ANGIOGRAPHY: "angio",
    sequences.FMRI: "bold",
    sequences.LOCALIZER: "localizer",
    sequences.MIP: "mip",
    sequences.SUBTRACTION: "subtraction",
    sequences.PHASE: "pha",
    sequences.FAT: "fatonly",
    sequences.OPPOSED: "outphase",
    sequences.MAP: "t1map",
}
NAMES = {
    "flair": ["a_FLAIR_ax.nii.gz", "FLAIR.nrrd", "sub-01_space-T1w_FLAIR.nii", "x_T2_FLAIR_reg_to_T1.nii.gz"],
    "t1n": ["a_t1_pre.nii.gz", "pre_T1.mha", "a T1 senza mdc 3.nii", "BraTS-GLI-1-t1n.nii.gz"],
    "t2": ["Smith_T2_tse_tra_5.nii.gz", "sub-01_T2w.nii"],
    "mip": ["a_t1_post_MIP.nii.gz"],
    "subtraction": ["a_t1c_sub.nii.gz"],
    None: [
        "sub-01_ses-t2_T1w.nii.gz", "PD_001.nii.gz", "glioma_native_t1c.nii.gz", "pre_t1ce.nii", "a_t1c_pre.nii",
        "a_T1_FLAIR_post.nii", "t2_visit_t1_post.nii", "sub_01.nii", "a_t1_preop.nii", "patient2.nii.gz", ".nii",
    ],
}  # fmt: skip


@pytest.mark.parametrize("word", NAMES)
def test_the_word_for_a_name(word):
    assert {name: WORDS.get(sequence_of_file(name, b"")[0]) for name in NAMES[word]} == dict.fromkeys(NAMES[word], word)


def test_each_word_alone_states_its_sequence():
    assert {sequence_of_file(f"1_{word}.nii.gz", b"")[0]: word for word in WORDS.values()} == WORDS
