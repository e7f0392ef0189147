import os
import signal
import subprocess
import sys

import pytest
import torch

from tumordet.training.interrupts import deferred_interrupt

# Ctrl-C goes to every process of the terminal's job. Here the job is this program's own process group.
PROGRAM = """
import os, signal, sys
from pathlib import Path
from typing import NamedTuple

if __name__ != "__main__":  # a loader process, which has hardly started
    os.killpg(0, signal.SIGINT)

import torch
from tumordet.tools.cli import run
from tumordet.training.device import Device
from tumordet.training.recipes import TrainerConfig
from tumordet.training.trainer import Trainer, TrainingPlan

class Batch(NamedTuple):
    x: torch.Tensor

class Objective(torch.nn.Linear):
    def forward(self, batch):
        return {"square": super().forward(batch.x).square().mean()}

def batches(rngs, progress):
    return Batch(torch.ones(2, 1))

def command():
    objective = Objective(1, 1)
    plan = TrainingPlan(objective, torch.optim.SGD(objective.parameters(), 0.1), batches, 1000)
    Trainer(plan, TrainerConfig(epochs=1, accelerate=False), 0, Device(torch.device("cpu"), loaders=1)).fit(Path())

if __name__ == "__main__":
    run(command)
"""


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs process groups")
def test_ctrl_c_saves_the_step_and_ends_the_loaders_in_silence(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    start = "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # as in a terminal
    start += "runpy.run_path('program.py', run_name='__main__')"
    # A loader that lived on would keep the pipes open, and this call would time out.
    done = subprocess.run(
        [sys.executable, "-c", start], cwd=tmp_path, start_new_session=True, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr.strip()) == (130, "")
    assert torch.load(tmp_path / "checkpoint.pt")["tally"]["step"] == 1


def test_the_first_ctrl_c_waits_and_the_second_does_not():
    before, reached = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt), deferred_interrupt() as requested:
            for _ in range(2):
                signal.raise_signal(signal.SIGINT)
                reached.append(requested.is_set())
        assert reached == [True]
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
