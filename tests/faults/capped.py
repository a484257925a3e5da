"""Runs a command under a cap on its resident memory: capped.py MEGABYTES COMMAND...

A resource limit would not do: Linux enforces only the one on address space, which threads and mapped files exhaust
without using any memory, and macOS enforces none. It is a program of its own since a child inherits its parent's peak.
"""

import resource
import subprocess
import sys

OVER_THE_CAP = 99


def run(cap, command):
    with subprocess.Popen(command) as child:
        while child.returncode is None:
            try:
                child.wait(0.5)
            except subprocess.TimeoutExpired:
                kilobytes = subprocess.run(["ps", "-o", "rss=", "-p", str(child.pid)], capture_output=True).stdout
                if int(kilobytes.strip() or 0) / 1024 > cap:
                    child.kill()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"peak: {peak:.0f} MB", file=sys.stderr)
    return OVER_THE_CAP if peak > cap else child.returncode


if __name__ == "__main__":
    sys.exit(run(int(sys.argv[1]), sys.argv[2:]))
