"""What `tumordet.train` adds to the command, whose own tests train real networks."""

import numpy as np
import pytest

import tumordet
from support.training import write_set
from tumordet.training.cross_validation import CrossValidation


def test_settings_are_python_values_and_each_folds_model_is_returned(tmp_path, monkeypatch):
    configs, said = [], []
    monkeypatch.setattr(
        CrossValidation, "train", lambda study, fold: configs.append(study.config) or study.folder / str(fold)
    )
    data, out = write_set(tmp_path / "set", 15), tmp_path / "run"
    overrides = {"size": np.int64(64), "name": "no", "training": {"learning_rate": 1e-5}, "network.pretrained": False}
    run = tumordet.train(data, str(out), overrides=overrides, fold=2, device="cpu", log=said.append)
    assert (run.folder, run.models) == (out, [out / "2"]) and f"Model: {out / '2'}" in said
    (config,) = configs
    assert (config.size, config.name, config.training.learning_rate, config.network.pretrained) == (
        64,
        "no",
        1e-5,
        False,
    )
    assert tumordet.train([data], out, overrides=["size=64"], fold=None, device="cpu").models == [out / "None"]


@pytest.mark.parametrize("option", [{"fold": "first"}, {"split": "people"}, {"overrides": {"epochs": 1}}])
def test_wrong_options_are_refused_before_the_data_are_read(tmp_path, option):
    with pytest.raises(tumordet.UsageError):
        tumordet.train(tmp_path / "absent", tmp_path / "run", **option)


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setattr("tumordet.training.api.find_spec", lambda name: None)
    with pytest.raises(tumordet.UsageError, match="`train` extra"):
        tumordet.train("set", "run")
