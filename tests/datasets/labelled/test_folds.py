from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.labelled import put, texture
from support.training import synthetic_slice
from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.copies import alike
from tumordet.datasets.labelled.folds import assign_folds, people
from tumordet.datasets.labelled.labels import LabelledScan, LabelledSet
from tumordet.datasets.labelled.reading import read_sets


def named(people_and_labels):
    scans = [
        LabelledScan(str(at), label, None, (), f"p{person}") for at, (person, label) in enumerate(people_and_labels)
    ]
    return LabelledSet(scans, [], [])


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from("abc")), min_size=1, max_size=80))
def test_people_stay_whole_and_every_fold_is_used(rows):
    folds = assign_folds(named(rows), "person")
    everyone = {person for person, _ in rows}
    assert len({(person, folds[str(at)]) for at, (person, _) in enumerate(rows)}) == len(everyone)
    assert set(folds.values()) == set(range(1, min(5, len(everyone)) + 1))


@pytest.mark.parametrize("split", ["person", "slice"])
def test_classes_are_spread_evenly(split):
    rows = [(at // 2, "rare" if at < 10 else "common") for at in range(50)]
    folds = assign_folds(named(rows), split)
    counts = Counter((label, folds[str(at)]) for at, (_, label) in enumerate(rows))
    assert counts == {(label, fold): count for label, count in (("rare", 2), ("common", 8)) for fold in range(1, 6)}
    assert any(folds[str(at)] != folds[str(at + 1)] for at in range(0, 50, 2)) == (split == "slice")


def test_official_needs_a_given_split():
    with pytest.raises(UsageError, match="own split"):
        assign_folds(named([(1, "a")]), "official")


@given(st.integers(0, 99), st.sampled_from([0.85, 0.98]))
def test_pairs_equal_those_of_plain_correlation(seed, least):
    random = np.random.default_rng(seed)
    bases = np.array([cv2.resize(texture(at % 3), (64, 64)) for at in range(12)])
    smalls = (bases + random.normal(size=bases.shape) * random.uniform(0, 30, (12, 1, 1))).clip(0, 255).astype(np.uint8)
    expected = np.argwhere(np.triu(np.corrcoef(smalls.reshape(12, -1)) >= least, 1))
    assert sorted([one, other] for _, one, other in alike(smalls, least)) == expected.tolist()


def test_copies_and_neighbours_share_a_fold(tmp_path):
    for at in range(10):
        put(tmp_path / f"healthy/{at}.png", texture(at))
    put(tmp_path / "healthy/copy.jpg", cv2.resize(texture(0), (200, 200)))
    put(tmp_path / "healthy/next.png", cv2.addWeighted(texture(1), 0.7, texture(99), 0.3, 0))
    labelled = read_sets([tmp_path / "healthy"])
    groups, folds = people(labelled), assign_folds(labelled, "person")
    assert len(set(groups.values())) == 10
    assert (groups["copy.jpg"], groups["next.png"]) == (groups["0.png"], groups["1.png"])
    assert (folds["copy.jpg"], folds["next.png"]) == (folds["0.png"], folds["1.png"])


def test_a_chain_of_neighbours_does_not_become_one_group(tmp_path):
    rows, columns = texture(0).shape
    for at in range(50):  # a drifting wave, under each picture's own detail, which tells it from a copy
        wave = 90 * np.sin(np.linspace(0, 6, columns) + 0.12 * at) + np.full((rows, 1), 100)
        put(tmp_path / f"healthy/{at}.png", (wave + 0.25 * texture(at)).astype(np.uint8))
    sizes = Counter(people(read_sets([tmp_path])).values())
    assert max(sizes.values()) == 2


def test_other_folders_change_nothing_but_copies_follow_their_person(tmp_path):
    for at in range(10):
        put(tmp_path / f"known/{at}.png", texture(at))
        put(tmp_path / f"healthy/h{at}.png", texture(20 + at))
        put(tmp_path / f"copies/glioma/c{at}.jpg", texture(9 - at))
    put(tmp_path / "known/m.csv", "path,label,patient\n" + "".join(f"{at}.png,glioma,{at}\n" for at in range(10)))
    known, healthy = (assign_folds(read_sets([tmp_path / name]), "person") for name in ("known", "healthy"))
    labelled = read_sets([tmp_path / name for name in ("copies", "healthy", "known")])
    copies = {f"glioma/c{at}.jpg": known[f"{9 - at}.png"] for at in range(10)}
    assert assign_folds(labelled, "person") == known | healthy | copies
    assert people(labelled)["glioma/c0.jpg"] == "9"


def test_a_test_picture_that_repeats_a_training_one_is_not_tested(tmp_path):
    for name, seed in (("Training/yes/a.png", 0), ("Testing/yes/b.jpg", 0), ("Testing/yes/c.png", 1)):
        put(tmp_path / name, texture(seed))
    labelled = read_sets([tmp_path])
    assert list(assign_folds(labelled, "official").values()) == [1, 1, 0]
    assert list(assign_folds(labelled, "person").values()) == [0, 1, 0]


def test_a_shifted_copy_is_the_same_person(tmp_path):
    folder = tmp_path / "no_tumor"
    folder.mkdir()
    for seed in range(3):
        pixels = synthetic_slice(np.random.default_rng(seed), "ring")[0]
        cv2.imwrite(str(folder / f"{seed}a.png"), np.pad(pixels, ((2, 40 + 9 * seed), (30 * seed, 60))))
        cv2.imwrite(str(folder / f"{seed}b.png"), np.pad(pixels, ((50, 20 * seed), (70, 5))))
    assert people(read_sets([folder])) == {f"{n}{copy}.png": f"like {n}a.png" for n in range(3) for copy in "ab"}


@pytest.mark.parametrize("second_set_has", ["the same IDs", "its own IDs", "no IDs"])
def test_a_person_under_other_file_names_and_in_another_set_stays_in_one_fold(tmp_path, second_set_has):
    """Who is who is known only from how the files are made. Slices look alike only where IDs cannot tell."""
    owner, rows = {}, {"first": [], "second": []}
    for at, name in enumerate(np.random.default_rng(0).permutation(48)):
        person, number = divmod(at, 4)
        folder = "first" if number < 2 else "second"
        is_copy = number == 2 and second_set_has != "the same IDs"
        if number == 3 and second_set_has == "no IDs":
            continue
        put(tmp_path / folder / f"{name}.jpg", texture(at - is_copy))
        other_id = {"the same IDs": f"P{person}", "its own IDs": f"anon{person}", "no IDs": ""}[second_set_has]
        rows[folder].append(f"{name}.jpg,glioma,{f'p{person}' if folder == 'first' else other_id}\n")
        owner[f"{name}.jpg"] = person
    for folder, own in rows.items():
        put(tmp_path / folder / "m.csv", "path,label,patient\n" + "".join(own))
    labelled = read_sets([tmp_path / "first", tmp_path / "second"])
    folds = assign_folds(labelled, "person")
    assert folds.keys() == owner.keys()
    assert len({(owner[source], fold) for source, fold in folds.items()}) == 12
    assert set(folds.values()) == {1, 2, 3, 4, 5}
    assert len(set(people(labelled).values())) == 12


@pytest.mark.parametrize(
    "names",
    [
        ("{}_jpg.rf.0a1b{}.jpg", "{}_jpg.rf.ffe0{}.jpg", "{}_jpg.rf.77aa_jpg.rf.12{}.jpg"),
        ("{}.png", "{}_aug2.png", "flipped_{}.png"),
    ],
)
def test_augmented_copies_share_a_fold_though_they_do_not_look_alike(tmp_path, names):
    owner = {}
    for original in range(10):
        for name, turn in zip(names, (np.asarray, np.fliplr, np.rot90), strict=True):
            owner[put(tmp_path / "yes" / name.format(original, original), turn(texture(original))).name] = original
    folds = assign_folds(read_sets([tmp_path / "yes"]), "person")
    assert len({(owner[source], fold) for source, fold in folds.items()}) == 10
    assert Counter(folds.values()) == dict.fromkeys(range(1, 6), 6)
