#!/usr/bin/env bash
# A killed rank ends the job, and leaves no shared memory behind.
#
#     test_killed_rank.sh MPIRUN PATH_OF_TEST_COMM_MPI_LIFE
set -euo pipefail

# Open MPI keeps its shared memory in files. This way the job has a folder of its own for them.
shared=$(mktemp -d)
trap 'rm -rf "$shared"' EXIT
export OMPI_MCA_osc_sm_backing_directory=$shared OMPI_MCA_btl_vader_backing_directory=$shared

status=0
timeout 60 "$1" -n 2 "$2" die || status=$?
left=$(find "$shared" -type f)
[[ $status != 0 && $status != 124 && -z $left ]] || {
    echo "the job ended with status $status, and left: $left" >&2
    exit 1
}
