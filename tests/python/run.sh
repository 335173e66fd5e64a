#!/bin/sh
# run.sh PYTHON LIBRARY SCRIPT [ARGUMENT...]: runs one test, or skips it for want of a package.
python=$1
export JITWELD_LIBRARY="$2"
shift 2
"$python" -c 'import numpy, sys; sys.exit(int(numpy.__version__.split(".")[0]) < 2)' || exit 77
exec "$python" -B "$@"
