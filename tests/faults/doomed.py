"""Runs a command and kills it at a given step: doomed.py STEP DELAY ARGUMENTS...

A step is an SQL statement or a change to a file, so that no kill is wasted on imports. The delay lets some land inside
a library's own writing. With step 0 the command runs to its end, and the count of steps is the last line of stderr.
"""

import itertools
import os
import signal
import sys
import threading

from sqlalchemy import Engine, event

from hindsight_tui.cli.main import run

fatal_step, delay, steps = int(sys.argv[1]), float(sys.argv[2]), itertools.count(1)


def step(*_):
    if next(steps) == fatal_step:
        killer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])
        killer.start() if delay else killer.run()


def audit(name, arguments):
    if name in ("os.rename", "os.remove", "os.mkdir") or (name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        step()


event.listen(Engine, "after_cursor_execute", step)
sys.addaudithook(audit)
code = run(sys.argv[3:])
print(next(steps), file=sys.stderr, flush=True)
os._exit(code)
