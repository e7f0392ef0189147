"""Run a command and print its wall seconds and peak resident megabytes.

This is a small process of its own because Linux starts a child's peak memory at its parent's.
"""

import resource
import signal
import subprocess
import sys
import time

LIMIT_SECONDS = 120  # A command that hangs fails its job, and the other jobs go on.

if __name__ == "__main__":
    start = time.perf_counter()
    child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
    signal.signal(signal.SIGALRM, lambda *_: child.kill())  # `wait` with a timeout polls, which blurs the time.
    signal.alarm(LIMIT_SECONDS)
    status = child.wait()
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
    sys.exit(f"stopped by {signal.Signals(-status).name}" if status < 0 else status)
