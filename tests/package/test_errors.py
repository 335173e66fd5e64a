"""Errors are NumPy's exceptions, in Python's names, and end with the call that raised them."""

import re

import jitweld as jw
import numpy as np
import pytest

MISTAKES = [
    ("x + jw.ones(4)", ValueError, "add: cannot broadcast (2, 3) with (4,)"),
    ("x @ x", ValueError, "matmul"),
    ("jw.matmul(x > 0, x > 0)", ValueError, "matmul"),
    ("x & 1", TypeError, "bitwise_and: takes integers, not float64"),
    ("x - 'a'", TypeError, "unsupported operand"),
    ("jw.exp('a')", TypeError, "expected an array or a number, not str"),
    ("jw.exp(None)", TypeError, "NoneType"),
    ("jw.ones(2, jw.int8) + 300", OverflowError, "300 does not fit int8"),
    ("jw.ones(2, jw.uint8)[:] = [300, 1]", OverflowError, "300"),
    ("jw.ones(2, int)[0] = 2**70", OverflowError, "does not fit"),
    ("y = jw.ones(2, jw.uint8); y += jw.arange(2)", TypeError, "int64 cannot replace uint8"),
    ("jw.sum(None)", TypeError, "not None"),
    ("jw.loop(lambda _, state: None, 2, x)", TypeError, "not None"),
    ("class Mine(jw.Array): pass", TypeError, "subclassed"),
    ("jw.random.default_rng().normal(x, 1, 1)", ValueError, "broadcast"),
    ("jw.random.normal(0, -1)", ValueError, "negative"),
    ("np.multiply.at(x, [0], 2)", TypeError, "multiply.at: only add, minimum and maximum"),
    ("jw.random.default_rng(0.5)", TypeError, "integer"),
    ("jw.random.permutation(x, 2)", np.exceptions.AxisError, "2"),
    ("x[jw.arange(9) + 0].tolist()", IndexError, "in indexing"),
    ("jw.signal.median_filter(x, 3)", TypeError, "as in (3, 3)"),
    ("jw.signal.resize(x, 2)", TypeError, "as in (2, 2)"),
    ("jw.nn.conv(x[None], x[None], groups=0)", ValueError, "groups must be at least 1"),
    ("jw.nn.batch_norm(x, np.ones(3), np.ones(3), training=True)", TypeError, "our arrays"),
    ("np.einsum('ii->i', x[:, :2])[:] = 0", ValueError, "read-only"),
    ("jw.einsum('ji', x > 0)[0] = False", ValueError, "read-only"),
    ("x.sum(2)", np.exceptions.AxisError, "no axis 2"),
    ("x.sum(99)", np.exceptions.AxisError, "99"),
    ("x.sum(1.5)", TypeError, "integer"),
    ("jw.expand_dims(x, 5)", np.exceptions.AxisError, "5"),
    ("jw.stack([x, x], 5)", np.exceptions.AxisError, "5"),
    ("jw.concat([])", ValueError, "concat"),
    ("x.reshape(4)", ValueError, "(4,)"),
    ("jw.zeros((1,) * 9)", ValueError, "9"),
    ("jw.zeros(-1)", ValueError, "-1"),
    ("jw.zeros(2, 'U3')", TypeError, "not supported"),
    ("jw.asarray([1, [2]])", ValueError, "inhomogeneous"),
    ("jw.asarray([1], copy=False)", ValueError, "without a copy"),
    ("jw.zeros(2, device='tpu')", ValueError, "'tpu'"),
    ("jw.zeros(2, device='cuda:15')", RuntimeError, "15"),
    ("jw.eval(jw.ones(2**50) + jw.arange(2**50))", MemoryError, "eval"),
    ("x[2]", IndexError, "index 2 is out of bounds for axis 0 with size 2"),
    ("x[:, [0, -4]]", IndexError, "index -4 is out of bounds for axis 1 with size 3"),
    ("x[jw.asarray([2])]", IndexError, "index 2"),
    ("x[0, 0, 0]", IndexError, "too many"),
    ("x[1.0]", IndexError, "not float"),
    ("x[x]", IndexError, "float64"),
    ("x[x[0] > 0]", IndexError, "mask of shape (3,)"),
    ("x[::0]", ValueError, "zero"),
    ("x[0] = x", ValueError, "assignment: cannot broadcast"),
    ("x[[5]] = 1", IndexError, "index 5"),
    ("del x[0]", ValueError, "delete"),
    ("bool(x)", ValueError, "ambiguous"),
    ("float(x)", TypeError, "(2, 3)"),
    ("len(x.sum())", TypeError, "no length"),
    ("hash(x)", TypeError, "unhashable"),
    ("x[:0].max()", ValueError, "max"),
    ("jw.searchsorted(x[0], 1, side='up')", ValueError, "'left', 'right', not 'up'"),
    ("jw.percentile(x, [50, 101])", ValueError, "from 0 to 1"),
    ("jw.histogram(x, 2, (1, 0))", ValueError, "ascends"),
    ("jw.histogram([1, float('nan')])", ValueError, "needs a range"),
    ("jw.histogram([1, float('inf')], 2)", ValueError, "needs a range"),
    ("jw.histogram(x, [2, 1, 0])", ValueError, "must ascend"),
    ("jw.digitize(x, [0, 2, 2, 1])", ValueError, "ascend or descend"),
    ("jw.bincount([-1])", ValueError, "no bin for -1"),
    ("jw.bincount([[1]])", ValueError, "vector"),
    ("jw.split(x, 2, 1)", ValueError, "length 3 does not divide into 2"),
    ("jw.vdot(x, 1)", ValueError, "vecdot"),
    ("jw.diag(x[None])", ValueError, "(1, 2, 3)"),
    ("jw.fill_diagonal(x[0], 1)", ValueError, "no diagonal"),
    ("jw.ix_(x)", ValueError, "vectors"),
    ("jw.where(x, 1)", ValueError, "neither"),
    ("jw.fabs(1j)", TypeError, "real"),
    ("jw.take(x, slice(1))", TypeError, "slice"),
    ("jw.diff(x, axis=2, prepend=0)", np.exceptions.AxisError, "2"),
    ("jw.linalg.inv(x[:, :2])", np.linalg.LinAlgError, "singular"),
    ("jw.linalg.cholesky(-jw.eye(2))", np.linalg.LinAlgError, "positive definite"),
    ("jw.linalg.det(x)", np.linalg.LinAlgError, "square"),
    ("jw.linalg.lstsq(x, x, 0.1, rtol=0.1)", ValueError, "not both"),
    ("jw.fft.fft(x, 0)", ValueError, "0 points"),
    ("jw.load('/nonesuch/f32.jw_x.npy')", FileNotFoundError, "/nonesuch/f32.jw_x.npy"),
    ("jw.load('a\\0b')", ValueError, "null"),
    ("jw.configure(jit='maybe')", ValueError, '"maybe"'),
    ("jw.counter('nonesuch')", KeyError, "nonesuch"),
    ("jw.load_named('a.npz', 'ab')", TypeError, "['ab']"),
    ("jw.signal.convolve(x, jw.ones(4), 'valid')", ValueError, "mode 'valid'"),
    ("jw.nn.conv(x, jw.ones((1, 2, 1)), jw.ones(2))", ValueError, "does not fit 1 outputs"),
    ("jw.nn.max_pool(x, (2,), stride=0)", ValueError, "stride"),
    ("jw.nn.SGD([1.0], 1).step([x])", TypeError, "not float"),
    ("jw.grad(jw.sum, 1)(x)", TypeError, "1 positional"),
    ("jw.grad(jw.sum, (0, -1))(x)", ValueError, "twice"),
    ("jw.grad(jw.ravel, has_aux=True)(x)", TypeError, "pair"),
    ("jw.grad(lambda y: y)(x)", TypeError, "one real number"),
    ("jw.grad(lambda y: y * 1.0)(1)", TypeError, "int64"),
]


@pytest.mark.parametrize(("text", "kind", "phrase"), MISTAKES)
def test_a_mistake_raises_once_and_prints_nothing(text, kind, phrase, capfd, counted):
    x = jw.ones((2, 3))
    with pytest.raises(kind, match=re.escape(phrase)) as caught:
        exec(text, {"jw": jw, "np": np, "x": x})
    assert "load" in text or not re.search(r"jw_|JW_|\b[fiu](8|16|32|64)\b", str(caught.value))
    assert float(x.sum()) == 6
    assert capfd.readouterr() == ("", "")
    del caught, x
    assert counted("live_handles") == 0


def test_a_computed_index_is_checked_by_the_next_wait():
    x = jw.arange(3)
    with pytest.raises(IndexError, match="3"):
        x[x + 1].tolist()
    assert x.tolist() == [0, 1, 2]
