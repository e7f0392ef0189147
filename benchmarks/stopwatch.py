"""Run a command and print its wall seconds and peak resident megabytes.

This is a small process of its own because Linux starts a child's peak memory at its parent's.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
    sys.exit(status)
