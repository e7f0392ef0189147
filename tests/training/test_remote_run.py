"""`train` with its data, its first weights and its run in a bucket. Each cache folder stands for one machine."""

import json
import threading

import pytest

from support.s3 import store_folder, stored
from support.training import train, write_set
from tumordet.core.remote import Mirror
from tumordet.training.trainer import Trainer


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("set"), 30)


@pytest.fixture
def steps(monkeypatch):
    """The steps taken, and what is to happen before one of them."""
    step, taken, events = Trainer._optimizer_step, [], {}

    def watched(trainer, loss):
        events.pop(trainer.progress.step, lambda: None)()
        taken.append(trainer.progress.step)
        step(trainer, loss)

    monkeypatch.setattr(Trainer, "_optimizer_step", watched)
    return taken, events


def test_another_machine_resumes_the_run_and_fine_tunes_it(s3, bucket, manifest, steps, tmp_path, monkeypatch, capsys):
    (taken, events), data, run = steps, f"{bucket}/set", f"{bucket}/run"
    store_folder(s3, data, manifest.parent)
    push, pushed = Mirror.push, threading.Semaphore(0)
    monkeypatch.setattr(Mirror, "push", lambda *arguments: (push(*arguments), pushed.release()))

    def stop_once_the_checkpoint_has_arrived():
        while "fold1/checkpoint.pt" not in stored(s3, run):
            assert pushed.acquire(timeout=60)
        raise KeyboardInterrupt

    events[3] = stop_once_the_checkpoint_has_arrived
    with monkeypatch.context() as patch:
        patch.setenv("TUMORDET_CACHE", str(tmp_path / "first"))
        patch.setattr("tumordet.training.remote_run.UPLOAD_EVERY", 0.2)
        assert train(data, run, "--fold", 1, epochs=2) == 130
    monkeypatch.setenv("TUMORDET_CACHE", str(tmp_path / "second"))
    assert train(data, run, "--fold", 1, epochs=2) == 0
    assert taken == [0, 1, 2, 3, 4, 5]
    files = stored(s3, run)
    assert {"fold1/model/model.json", "fold1/predictions.json.gz"} <= files.keys()
    assert "fold1/checkpoint.pt" not in files
    assert json.loads(files["run.json"])["data"] == [data]
    assert f"Model: {run}/fold1/model" in capsys.readouterr().out

    assert train(data, run, "--fold", 1, epochs=3) == 2
    assert f"{run} holds a run with other settings" in capsys.readouterr().err
    assert stored(s3, run) == files

    assert train(data, tmp_path / "tuned", "--fold", "none", "--init", run) == 0
    assert json.loads((tmp_path / "tuned/run.json").read_bytes())["init"]


def test_work_done_during_an_outage_is_uploaded_and_not_done_again(s3, bucket, outage, manifest, steps, capsys):
    (taken, events), run = steps, f"{bucket}/run"
    events[1] = outage.begin
    assert train(manifest, run, "--fold", 1) == 1
    assert "could not be reached" in capsys.readouterr().err
    outage.end()
    assert train(manifest, run, "--fold", 1) == 0
    assert taken == [0, 1, 2]
    assert {"fold1/model/model.json", "fold1/predictions.json.gz"} <= stored(s3, run).keys()
