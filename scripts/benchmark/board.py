"""Builds a C program for QEMU's Cortex-M4 board, and runs it there."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
LINKING = ["--specs=rdimon.specs", "-Wl,--section-start=.vectors=0", "-lm"]
EMULATOR = ["qemu-system-arm", "-M", "mps2-an386", "-icount", "shift=0", "-display", "none"]


def output_of(folder: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_for_board(folder: Path, *arguments: str | Path) -> None:
    includes = [f"-I{path}" for path in (folder, ROOT, ROOT / "examples/board")]
    output_of(folder, "arm-none-eabi-gcc", *CORTEX_M4, "-O2", *includes, *arguments)


def run_on_board(folder: Path, source: Path, *options: str) -> str:
    """Gives what the program prints. It reads and writes the files of the folder."""
    compile_for_board(folder, *options, source, *LINKING, "-o", "board.elf")
    return output_of(folder, *EMULATOR, "-semihosting", "-kernel", "board.elf")
