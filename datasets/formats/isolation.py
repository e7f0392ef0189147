"""Running a decoder in a process of its own, because some abort or hang on a damaged file.

A worker is started when first needed and kept for the next file. `multiprocessing` is not used, as it would import
the caller's main script again.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, cast

from tumordet.core.errors import InputError

LONGEST_CALL = 600  # seconds, after which a decoder is taken to hang


class DecoderError(Exception):
    """The decoder raised an error, or its process ended."""


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # or Ctrl-C would end it, and a sound file would be recorded as damaged
        )
        self.stop = weakref.finalize(self, _stop, self.process, os.getpid())

    def call(self, request: object) -> tuple[object, Exception | None]:
        requests, replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        pickle.dump(request, requests)
        requests.flush()
        return pickle.load(replies)


_idle: dict[int, list[_Worker]] = {}  # by the process that started them, as a forked child must not share their pipes


def run_isolated[*Arguments, Result](function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """`function(*arguments)` in a worker. Give it absolute paths. Safe to call from any thread.

    InputError and MemoryError come through as they are. Any other failure is a DecoderError.
    """
    worker = _take_worker()
    try:
        result, error = worker.call((function, arguments, LONGEST_CALL))
    except (EOFError, OSError, pickle.UnpicklingError) as ended:
        worker.stop()
        raise DecoderError("the decoder's process ended") from ended
    _idle[os.getpid()].append(worker)
    if error:
        raise error
    return cast(Result, result)


def _take_worker() -> _Worker:
    with suppress(IndexError):
        while True:
            worker = _idle.setdefault(os.getpid(), []).pop()
            if worker.process.poll() is None:
                return worker
    return _Worker()


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError), process:
            process.kill()


def _serve() -> None:
    """Answer requests until the parent closes the pipe."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the patient's data
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a decoder prints must not get among the replies
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    while requests.peek(1):
        function, arguments, seconds = pickle.load(requests)
        faulthandler.dump_traceback_later(seconds, exit=True)
        pickle.dump(_outcome(function, arguments), replies)
        faulthandler.cancel_dump_traceback_later()
        replies.flush()


def _outcome(function: Callable[..., object], arguments: tuple[object, ...]) -> tuple[object, Exception | None]:
    try:
        return function(*arguments), None
    except (InputError, MemoryError) as error:
        return None, error
    except Exception as error:
        return None, DecoderError(type(error).__name__)


if __name__ == "__main__":
    from tumordet.datasets.formats.isolation import _serve as serve  # so that errors are pickled under their real name

    serve()
