"""The command's entry point."""

import gc
import os
import sys


def _import_own_engine() -> None:
    """Agents run us inside repositories, and one with its own `engine` may be on PYTHONPATH."""
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))  # noqa: PTH120 - pathlib would slow the hook
    import engine  # noqa: F401

    del sys.path[0]


def main() -> None:
    gc.set_threshold(50_000)  # at the default, collecting takes a sixth of the time spent on imports
    sys.setswitchinterval(0.0005)  # a key press or a prompt waits this long for an import, after each of its queries
    _import_own_engine()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's threads would spin on the cores that the model needs
    os.umask(0o077)  # the index libraries create their own files
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # Not through click: the hook runs on every prompt, and a usage error's exit code would block that prompt.
        from hindsight_tui.agents.hook import run_hook

        run_hook(sys.argv[2:])
    else:
        from hindsight_tui.cli.main import run

        code = run(sys.argv[1:])
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)  # an orderly shutdown would wait for the libraries' threads, or crash under them


if __name__ == "__main__":
    main()
