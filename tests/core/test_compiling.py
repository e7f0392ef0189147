import os
import subprocess
import sys

import pytest

PROGRAM = """
from tumordet.core.compiling import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run_installed(tmp_path):
    """Runs a kernel whose folder cannot hold a cache. A file in the way blocks root too, as permissions would not."""
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "__pycache__").touch()

    def run(home):
        settings = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    return run


def test_a_read_only_install_caches_in_the_users_folder(run_installed, tmp_path):
    assert run_installed(tmp_path / "home") == ["42", "0"]
    assert run_installed(tmp_path / "home") == ["42", "1"]


def test_kernels_run_with_nowhere_to_cache(run_installed, tmp_path):
    assert run_installed(tmp_path / "__pycache__") == ["42", "0"]
