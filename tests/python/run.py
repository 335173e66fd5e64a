"""run.py SCRIPT [PACKAGE...]: runs a test, unless NumPy, a package or the device is missing."""

import importlib
import runpy
import sys

from skipping import import_or_skip, skip_file

script, *packages = sys.argv[1:]
numpy = import_or_skip("numpy")
if numpy.lib.NumpyVersion(numpy.__version__) < "2.1.0":
    skip_file("NumPy is older than 2.1, the first with DLPack 1.x")
for package in packages:
    import_or_skip(package)
importlib.import_module("harness").require_device()

sys.argv = [script]
runpy.run_path(script, run_name="__main__")
