"""The command's entry point."""

import os
import sys


def main() -> None:
    os.umask(0o077)  # the index libraries create their own files
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # Not through click: the hook runs on every prompt, and a usage error's exit code would block that prompt.
        from hindsight_tui.agents.hook import run_hook

        run_hook(sys.argv[2:])
    else:
        from hindsight_tui.cli.main import run

        run(sys.argv[1:])


if __name__ == "__main__":
    main()
