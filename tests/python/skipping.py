"""Ending a whole file's run so that CTest shows it as skipped."""

import importlib.util
import sys

EXIT_SKIPPED = 77


def skip_file(reason):
    print("skipped:", reason)
    sys.exit(EXIT_SKIPPED)


def import_or_skip(name):
    if not importlib.util.find_spec(name):
        skip_file(f"{name} is not installed")
    return importlib.import_module(name)
