#!/usr/bin/env bash
# Runs the example that launches a CUDA kernel of its own.
#
#     test_own_kernel.sh PATH_OF_OWN_KERNEL PATH_OF_BENCH
set -euo pipefail
own_kernel=$1 bench=$2

"$bench" --has-gpu || exit 77

# The set's area is 1.5066. Slow points that have yet to escape add 0.004, and the estimate's
# standard error is 0.0013.
for jit in off sync; do
    line=$(JITWELD_JIT=$jit "$own_kernel")
    if [[ $line != *"about 1.5"[01][0-9] ]]; then
        echo "with JITWELD_JIT=$jit, \"$line\" is not between 1.50 and 1.52" >&2
        exit 1
    fi
done
