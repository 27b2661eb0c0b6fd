"""The command `nas`, which replaces Python with the program in this package."""

import os
import sys

from .installed import find


def main() -> None:
    program = find("bin/nas")
    # The program's advice repeats its first argument, so that has to be a command.
    name = program if __name__ == "__main__" else sys.argv[0]
    os.execv(program, [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
