"""Pickles that a release wrote. To add a release's, run this file with its version."""

import pickle
import sys

import jitweld as jw
import numpy as np
import pytest
from helpers import ROOT, assert_same

PROMISES = ROOT / "tests/promises"
TABLE = np.float32([[0, 1.5, 0], [-2, 0, 3]])


def used_generator():
    rng = jw.random.default_rng(7)
    rng.random(2)
    return rng


@pytest.mark.parametrize(
    "path", sorted(PROMISES.glob("*/objects.pickle")), ids=lambda p: p.parent.name
)
def test_a_releases_pickle_opens_whole(path):
    table, halves, matrix, rng = pickle.loads(path.read_bytes())
    assert_same(table, TABLE)
    assert (halves.dtype, halves.tolist()) == (jw.bfloat16, TABLE.tolist())
    assert_same(matrix.toarray(), TABLE)
    assert jw.array_equal(rng.random(4), used_generator().random(4))


if __name__ == "__main__":
    table = jw.asarray(TABLE)
    objects = table, table.astype(jw.bfloat16), jw.sparse.from_dense(table), used_generator()
    with (PROMISES / sys.argv[1] / "objects.pickle").open("xb") as file:
        pickle.dump(objects, file)
