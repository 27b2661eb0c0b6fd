"""Runs the program `nas`, shows its progress, and turns its failures into exceptions."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

from .errors import NasError, NasInputError
from .installed import find

BAD_INPUT = 2  # the exit status for a bad command line, config or data
MESSAGE = "nas: "  # starts each warning and error
ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _is_watched() -> bool:
    """True in a notebook or on a terminal, where a line can be drawn again."""
    in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "google.colab"))
    return in_notebook or (sys.stdout is not None and sys.stdout.isatty())


class Console:
    """Takes in the program's standard error. `verbose` is as for the estimators."""

    def __init__(self, verbose: bool | None) -> None:
        self.shows_lines = bool(verbose)
        self.shows_bar = (verbose is None or self.shows_lines) and _is_watched()
        self.lines: list[str] = []
        self._pending = b""
        self._bar_width = 0

    def feed(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in lines:
            self.lines.append(self._last_drawn(line.rstrip(b"\r")))
            if self.shows_lines and not self.lines[-1].startswith(MESSAGE):
                self.draw("")
                print(self.lines[-1], flush=True)
        # The program ends each state of its bar by erasing the rest of the line.
        bar, is_whole, self._pending = self._pending.rpartition(b"\x1b[K")
        if is_whole:
            self.draw(self._last_drawn(bar))

    def draw(self, bar: str) -> None:
        """Overwrites the bar with spaces, since a notebook cannot erase a line."""
        if bar or self._bar_width:
            print("\r" + bar.ljust(self._bar_width), end="" if bar else "\r", flush=True)
        self._bar_width = len(bar)

    @staticmethod
    def _last_drawn(line: bytes) -> str:
        return ESCAPE.sub("", line.rpartition(b"\r")[2].decode(errors="replace"))


def _relay(messages: IO[bytes], console: Console) -> None:
    try:
        while data := messages.read(4096):
            console.feed(data)
    except OSError as error:
        if error.errno != errno.EIO:  # a terminal's way to say that the program has ended
            raise
    finally:
        console.draw("")


@contextlib.contextmanager
def _started(
    command: list[str], output: IO[bytes], on_terminal: bool
) -> Iterator[tuple["subprocess.Popen[bytes]", IO[bytes]]]:
    """Gives the process and its standard error. The program draws its bar only on a terminal."""
    ours, theirs = os.openpty() if on_terminal else os.pipe()
    with open(ours, "rb", buffering=0) as messages:
        try:
            process = subprocess.Popen(
                command,
                executable=find("bin/nas"),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=theirs,
                env=os.environ | {"TERM": "xterm"},
            )
        finally:
            os.close(theirs)
        try:
            yield process, messages
        finally:
            process.kill()  # which does nothing once it has ended
            process.wait()


def _failure(status: int, lines: list[str]) -> NasError:
    if status < 0 or status > 128:
        return NasError(f"nas was stopped by a signal: {signal.strsignal(abs(status) % 128)}")
    messages = ("\n" + "\n".join(lines)).rpartition("\n" + MESSAGE)[2].strip()
    kind = NasInputError if status == BAD_INPUT else NasError
    return kind(messages or f"nas failed with the status {status}")


def run(*arguments: str, verbose: bool | None = False) -> bytes:
    """Returns the program's standard output. An interrupt lets it save its state first."""
    console = Console(verbose)
    with (
        tempfile.TemporaryFile() as output,
        _started(["nas", *arguments], output, console.shows_bar) as (process, messages),
    ):
        try:
            _relay(messages, console)
            status = process.wait()
        except KeyboardInterrupt:
            # Ctrl-C may have reached the program too, and after a second SIGINT it would not save.
            process.terminate()
            _relay(messages, console)
            process.wait()
            raise
        if status != 0:
            raise _failure(status, console.lines)
        output.seek(0)
        return output.read()
