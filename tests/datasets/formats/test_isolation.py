import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tumordet.datasets.formats import isolation
from tumordet.datasets.formats.isolation import DecoderError, run_isolated


def test_a_worker_is_kept_through_errors_and_printing_and_replaced_after_an_abort():
    first = run_isolated(os.getpid)
    with pytest.raises(DecoderError, match="ValueError"):
        run_isolated(int, "text")
    run_isolated(os.write, 1, b"noise")
    assert run_isolated(os.getpid) == first != os.getpid()
    with pytest.raises(DecoderError, match="ended"):
        run_isolated(os.abort)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda number: run_isolated(abs, -number), range(20))) == list(range(20))


def test_a_decoder_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(isolation, "LONGEST_CALL", 0.05)
    with pytest.raises(DecoderError, match="ended"):
        run_isolated(time.sleep, 60)
