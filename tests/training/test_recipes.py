import pytest

from tumordet.core.errors import UsageError
from tumordet.training.recipes import load_config, shipped_configs


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_are_valid(name):
    assert load_config(name).name == name


def test_overrides_are_typed():
    config = load_config("paper", ["training.learning_rate=1e-4", "network.backbone=b3", "enhancement.enabled=false"])
    assert (config.training.learning_rate, config.network.backbone, config.enhancement.enabled) == (1e-4, "b3", False)
    assert config.training.optimizer == "adagrad"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_holds_changes_to_its_base(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_text("base: paper  # é\r\ntraining:\r\n  epochs: 3\r\n", encoding=encoding)
    config = load_config(str(tmp_path / "mine.yaml"))
    assert (config.name, config.training.epochs, config.training.optimizer) == ("mine", 3, "adagrad")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.epocs=3", "training.epocs is not a setting"),
        ("trainig.epochs=3", "trainig is not a setting"),
        ("training.epochs=many", "training.epochs: Input should be a valid integer"),
        ("size=100", "size: Input should be a multiple of 32"),
        ("network.top_down=false", "needs network.top_down"),
        ("mix.pasted=0.9", "add up to less than 1"),
        ("kind=other", "'other' is not one of"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(UsageError, match=message):
        load_config("default", [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [("seed: 1\nsize: 64\nseed: 2", "line 3: seed is given twice"), ("", "key: value"), ("a: [", "not valid YAML")],
)
def test_a_broken_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_config(str(tmp_path / "mine.yaml"))
