"""Finds the compiled files of the package."""

import os
import sys


def find(name: str) -> str:
    """Returns a file's path. An editable installation spreads the package over two folders."""
    for folder in sys.modules["nas_search"].__path__:
        path = os.path.join(os.path.abspath(folder), name)
        if os.path.exists(path):
            return path
    raise ImportError(f"nas_search lacks its compiled file {name}; install the package with pip")
