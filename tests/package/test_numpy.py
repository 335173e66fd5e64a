"""What goes beyond the standard's own tests: NumPy's further functions, and its ways with data."""

import copy
import pickle

import jitweld as jw
import numpy as np
import pytest
from helpers import assert_same, noise

EXPRESSIONS = """
x.sum(); x.sum(0, keepdims=True); x.prod((0, 1)); x.mean(-1); x.var(ddof=1); x.std(1); x.min(0)
x.max(keepdims=True); x.argmax(); x.argmin(1); (x > 0).any(1); (x > -9).all(); x.cumsum()
x.cumprod(1); x.round(2); (100 * x).round(-1); x.clip(-0.5, 0.5); (x > 0).astype(int).clip(0.5)
x.T; x.transpose(1, 0); x.swapaxes(0, 1); x.reshape(-1, 2); x.reshape((2, 6)); x.flatten()
x[:1].squeeze(); x.repeat(2); x.repeat([1, 0, 2], 0); x.take([5, -1]); x.take([1], 1)
x.diagonal(1); x.trace(); x.dot(x.T); x.argsort(0); x.nonzero()[1]; divmod(x, 0.3)[1]
2 ** x; x @ x[0]; 1j * x; np.float64(2) * x; np.ones(4) - x; x + [1, 2, 3, 4]; x * 10**20
xp.arange(5) / 2; xp.arange(3) * 0.1
xp.exp(1); xp.add(1, 2); xp.where(x > 0, 1.0, 0.0); xp.sum([1, 2]); xp.sqrt(xp.arange(3))
xp.array([x[0], x[1]]); xp.array([[x[0, 0], 2.0]]); xp.array(np.arange(3, dtype=">i4"), "int32")
xp.asarray(np.eye(3)[::-1].T); xp.asarray(np.float32(2)); xp.asarray(range(3))
xp.full((2, 4), x[0])
xp.full(2, True); xp.linspace(0, 1, 5); xp.linspace(0, 1j, 3); xp.linspace(0, 9, 5, dtype=int)
xp.identity(2); xp.meshgrid(x[0], x[:, 0])[1]; xp.zeros(np.int64(2)); xp.ones_like(x, dtype=bool)
xp.hstack([x, x]); xp.hstack([x[0], x[1]]); xp.vstack([x, x[0]]); xp.concatenate([x, x], None)
xp.split(x, 2, 1)[1]; xp.diag(x[0], 1); xp.diag(x); xp.roll(x, (1, 2), (0, 1)); xp.roll(x, 5)
xp.pad(x, 1); xp.pad(x, ((0, 1), (2, 0)), constant_values=3); xp.pad(x, 2, "reflect")
xp.pad(x, (1, 2), "edge"); xp.pad(x, 1, "wrap"); xp.diff(x, 2); xp.diff(x, prepend=0, append=x)
xp.median(x, 1); xp.quantile(x, [0.2, 0.9], 0); xp.outer(x, x[0]); xp.einsum("ij,kj->ik", x, x)
xp.dot(x[None], x.T[None]); xp.tensordot(x, x, (0, 0)); xp.isclose(x, x + 1e-6); xp.arctan2(x, 2)
xp.histogram(x, 3)[0]; xp.histogram(x, 3)[1]; xp.histogram(x, 4, (0, 1), weights=x)[0]
xp.histogram(x, [-1, 0, 2])[0]; xp.histogram(0 * x, 2)[1]; xp.bincount(x.argmax(0), minlength=5)
xp.unique(x.round()); xp.linalg.norm(x); xp.linalg.norm(x, 1, 0, True); xp.linalg.norm(x, "nuc")
xp.linalg.norm(x, np.inf); xp.fft.fft2(x); xp.fft.irfft2(xp.fft.rfft2(x)); xp.angle(x + 1j)
xp.where(x > 0)[1]; xp.sort(x, None); x.mean(0, "f8"); xp.unique(x > 0, return_counts=True)[1]
xp.split(x, np.int64(2), 1)[0]; xp.histogram(x, np.int64(2))[0]; x.transpose(np.array([1, 0]))
xp.atleast_2d(x[0]); xp.append(x, 1); xp.column_stack([x[:, 0], x]); xp.argwhere(x > 0)
xp.flatnonzero(x > 0); xp.logspace(0, 2, 3); xp.rad2deg(xp.deg2rad(x)); xp.percentile(x, [9, 50])
xp.nan_to_num(xp.array([np.nan, np.inf, 1])); divmod(7, x)[1]; next(reversed(x)); np.sum(x, 0)
np.linalg.norm(x); np.fft.rfft(x, 3)
np.exp(x); np.std(x); np.concatenate([x, x])
xp.arange(3, dtype="u1") < 256; xp.arange(3) > -(2**70)
xp.arange(2**63, 2**63 + 2, dtype="u8") - 2**63; xp.linspace(x[0], x[1, 0], 3)
xp.gradient(x)[0]; xp.gradient(x, 0.5, axis=1); xp.gradient(x, 2, 3, edge_order=2)[1]
xp.gradient(x[0], [0, 1, 3, 7]); xp.gradient(x, [0, 1, 3], axis=0, edge_order=2)
xp.gradient([1, 4]); xp.trapezoid(x); xp.trapezoid(x, [0, 1, 3], axis=0); xp.trapezoid(x, x * x)
xp.interp(x, [-1, 0, 0.5], [3, 1, 2]); xp.interp(x, [0, 0.5], [1, 2], -9, 9); xp.interp(x, [0], [1])
xp.interp([np.nan, 1, np.inf], [0, 1, 1, 2], [0, 1, 5, 6]); xp.convolve(x[0], x[1, :2])
xp.convolve(x[1, :2], x[0], "same"); xp.convolve(x[0], x[1], "same")
xp.convolve([1, 2], [3], "valid")
xp.mgrid[:2, 1:2:3j]; xp.mgrid[0:6:2]; xp.ogrid[-1:1:0.5, :3][1]; xp.indices((2, 3))
xp.indices((2, 3), sparse=True)[1]; x[xp.ix_([2, 0], [True, False, True, True])]
x[xp.triu_indices(3, 1, 4)]; xp.tril_indices(3)[1]; xp.stack(xp.unravel_index(x.argmax(), x.shape))
xp.kron(x, x[0]); xp.kron(x.T, x); xp.average(x, 0, [1, 2, 3]); xp.average(x, weights=x * x)
xp.nansum(holes, 0); xp.nanmean(holes, 1); xp.nanstd(holes, ddof=1)
xp.nanvar(holes, 1, keepdims=True)
xp.nanmax(holes, 0); xp.nanmin(holes, 0); xp.nanmax(xp.arange(3)); xp.flipud(x); xp.fliplr(x)
xp.sinc(x.round()); xp.sinc(x); xp.select([x > 0.5, x > 0], [x, 2], -1); xp.rint(x); xp.amax(x, 0)
xp.digitize(x, [-1, 0, 1]); xp.digitize(x.round(), [1, 0, -1], True); xp.cross(x.T, x.T[::-1])
xp.histogram(x, [-3, 0, 1], density=True)[0]; xp.argsort(x, kind="stable"); xp.radians(x)
xp.meshgrid(x[0], x[1], sparse=True)[1]; xp.einsum("ij->j", x, optimize=True)
xp.average(xp.array([200, 100], "u1"), weights=xp.array([2, 3], "u1")); xp.nanmean([2**62] * 6)
xp.gradient(xp.array([1, 2, 4], "f4"), 1.7e9 + np.array([0, 1, 3])); xp.fabs([-3])
xp.trapezoid(x, dx=xp.array([[1.0], [3]]), axis=0); xp.interp([0, 0.5, 1], [0, 1], [np.inf, 1])
xp.select([x > 0, x < 0], [x.astype("f4"), 2.5]); xp.unravel_index(xp.array([9], "i1"), (3, 200))[1]
(x > 0) * (x < 0.5); (x > 0) + (x < -1); xp.multiply(x > 0, True); (x > 0) * 2
xp.pad(x, 5, "symmetric"); xp.pad(x, 1, constant_values=((1, 2), (3, 4))); xp.convolve(x[0], 2)
xp.pad(x[0, :1], (1, 0), constant_values=(1, 2)); xp.nan_to_num(holes + 1j, nan=2)
xp.nan_to_num([np.inf, -np.inf], posinf=1, neginf=0); xp.diff(x, 0, prepend=1); xp.ix_([], [1])[0]
xp.linspace([0, 1], np.ones(2), 3); xp.linspace(x.astype("f4").min(), 0, 2)
xp.split(x, xp.array(3))[1]
xp.tensordot(x, x, np.int64(2)); xp.bincount([0, 0], [1, 2]); xp.bincount(xp.arange(0))
xp.histogram(x, xp.array(3), xp.array([0, 1]), True)[0]; xp.average(x, 1, x * x, keepdims=True)
xp.fill_diagonal(x, [1, 2]) or x; x.__setitem__([0], x[None, None, 1]) or x
xp.percentile(x, q=30); xp.quantile(x, q=0.3); xp.take(x, indices=[1]); xp.tile(x, reps=2)
xp.repeat(x, repeats=2); xp.moveaxis(x, source=0, destination=1); xp.append(x, values=1)
xp.linspace(start=0, stop=1); xp.arange(start=1, stop=3); xp.eye(N=2, M=3); xp.fft.fftfreq(n=3)
xp.select(condlist=[x > 0], choicelist=[x]); xp.clip(x, a_min=0, a_max=None); x[None].trace(1, 1, 2)
xp.linalg.matrix_power(x[:, :3], n=2); xp.array(xp.array_equal(holes, holes, equal_nan=True))
xp.ptp(x, 0); xp.dstack([x, x[..., None]]); xp.inner(x, x[:2]); xp.vdot(1j * x, x.T); x.conjugate()
xp.array_split(x.ravel(), 5)[1]; xp.array_split(x, 5)[4]; x[xp.diag_indices(3)]
xp.full(xp.size(x, 1), xp.size(x)); xp.linalg.svd(x, compute_uv=False); xp.linalg.svd(x, 0, 1).S
xp.linspace(0, 1, 5, retstep=True)[0]; xp.linspace(0, 9, 5, retstep=True, dtype=int)[1]
xp.linspace(0, 1j, 4, False, retstep=True)[1]; xp.linspace(x[0], 2, 3, retstep=True)[1]
xp.linspace(0, 1, 1, retstep=True)[1]; xp.linspace(0, 1, 0, retstep=True)[1]
xp.histogram([0, np.nan, 1, np.inf], 2, (0, 1))[0]; xp.histogram([0, np.nan], [0, 0, 1])[0]
xp.digitize(x, [1, 0, 0, -1]); xp.digitize(x, [0, 1, np.nan]); xp.digitize(x, [])
xp.matmul(x > 0, x.T > 0.5); xp.dot(x > 0, x[0] > 0); xp.outer(x > 0, [True, False]); xp.abs(x > 0)
xp.einsum("ij,kj", x > 0, x > 0.5); xp.einsum("ij->i", x > 0); xp.inner(x > 0, x > 0.5)
xp.vecdot(x > 0, x > 0.5); xp.linalg.outer(x[0] > 0, x[1] > 0); xp.dot([True] * 256, [True] * 256)
"""


def names_for(xp):
    holes = [[np.nan, 1, np.nan, 7], [np.nan, 2, 5, np.nan], [np.nan, 4, 3, np.nan]]
    return {"xp": xp, "np": np, "x": xp.asarray(noise(3, 4)), "holes": xp.asarray(holes)}


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("text", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_an_expression_means_what_it_does_in_numpy(text):
    ours, expected = (eval(text, names_for(xp)) for xp in (jw, np))
    assert_same(ours, expected)


def test_binning_does_not_wait_to_check_our_arrays(counted):
    x = jw.arange(4.0) * 2
    found = jw.histogram(x, 2)[0], jw.histogram(x, x)[0], jw.digitize(x, [x[1], x[2]])
    assert counted("launches") == 0
    assert [each.tolist() for each in found] == [[2, 2], [1, 1, 2], [0, 1, 2, 2]]


def test_16_bit_statistics_do_not_overflow():
    x = jw.tile(jw.asarray([0, 600], jw.float16), 40_000)
    for found in jw.nanmean(x), jw.nanstd(x), jw.average(x, weights=jw.ones_like(x)):
        assert_same(found, np.float16(300))


def test_an_array_does_not_follow_the_memory_that_it_came_from():
    source = np.arange(4.0)
    x = jw.asarray(source)
    source[:] = 0
    np.asarray(x)[:] = 0
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("dtype", [jw.bool, jw.uint64, jw.float16, jw.bfloat16, jw.complex64])
def test_pickles_and_copies_stand_alone(dtype):
    x = jw.arange(6).astype(dtype).reshape(2, 3).T
    want = np.asarray(x)
    others = pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)
    x[...] = 0
    for other in others:
        assert (other.dtype, other.device, other.tolist()) == (dtype, x.device, want.tolist())


def test_arrays_turn_into_pythons_things():
    x = jw.asarray([[1.5, 2], [3, 4]], device="cpu")
    assert repr(x) == "Array([[1.5, 2. ],\n       [3. , 4. ]], dtype=float64)"
    assert (f"{x[0, 0]:.2f}", str(x[1]), len(x), 3 in x, 5 in x) == (
        "1.50",
        "[3. 4.]",
        2,
        True,
        False,
    )
    assert ["a", "b"][jw.asarray(1)] == "b"
    assert [row.tolist() for row in x] == x.tolist()
    assert (x == "text", x != None) == (False, True)  # noqa: E711
    assert jw.allclose(x, x + 1e-9) and not jw.array_equal(x, x[0])


def test_numpys_own_functions_and_operators_lose_no_write():
    host, x = np.zeros(2), jw.ones(2)
    alias = host
    host += x
    assert (alias.tolist(), np.cbrt(8 * x).tolist(), np.kron(x, x).sum()) == ([1, 1], [2, 2], 4)
    for write in (
        lambda: np.add(x, 1, out=x),
        lambda: np.multiply.at(x, [0], 2),
        lambda: np.put(x, 0, 5),
    ):
        with pytest.raises((TypeError, ValueError)):
            write()
    assert jw.grad(lambda y: np.sum(np.exp(y) + host * y))(jw.zeros(2)).tolist() == [2, 2]
    assert round(x.sum() / 3, 2) == 0.67


def test_ufuncs_combine_at_repeated_indices():
    x = jw.zeros((2, 2))
    jw.add.at(x, ([0, 0], [1, 1]), 2)
    np.maximum.at(x, [1, 1], [[5, 1], [3, 7]])
    assert x.tolist() == [[0, 4], [5, 7]]
    jw.fill_diagonal(x, 9)
    assert x.tolist() == [[9, 4], [5, 9]]


def test_what_we_lack_is_left_to_numpy():
    with pytest.raises(AttributeError, match=r"numpy\.polyfit takes our arrays"):
        jw.polyfit  # noqa: B018
    x = jw.arange(4.0)
    assert np.sum(x, where=[True, False, False, True]) == 3
    with pytest.raises(TypeError):
        np.sum(x, axis="first")


REFUSED = """
np.pad(x, 1, "mean"); np.histogram(x, "auto")[0]; np.where(x > 0, "a", "b"); np.linalg.qr(x, "r")
np.einsum(x, [0, 1], [1]); np.searchsorted((x[0] > 9).astype("u1"), 300)
np.put_along_axis(host := np.zeros((3, 4)), x.argmax(1)[:, None], 1, 1) or host
"""


@pytest.mark.parametrize("text", REFUSED.strip().replace("\n", "; ").split("; "))
def test_what_our_function_refuses_is_left_to_numpys(text):
    ours, expected = (eval(text, names_for(xp)) for xp in (jw, np))
    np.testing.assert_array_equal(ours, expected, strict=True)


def test_the_older_random_functions_follow_their_seed():
    def draws():
        jw.random.seed(5)
        return jw.random.rand(2, 3), jw.random.randn(4), jw.random.randint(9, size=4)

    assert [each.tolist() for each in draws()] == [each.tolist() for each in draws()]
    assert jw.random.rand().shape == ()
    assert float(jw.random.exponential(3, 100_000).mean()) == pytest.approx(3, rel=0.02)


def test_choice_follows_its_probabilities():
    rng, p = jw.random.default_rng(1), [0.2, 0, 0.8, 0]
    shares = jw.bincount(rng.choice(4, 100_000, p=p), minlength=4) / 100_000
    assert shares.tolist() == pytest.approx(p, rel=0.03)
    assert sorted(rng.choice(4, 2, replace=False, p=p).tolist()) == [0, 2]
    assert sorted(rng.choice([5, 6, 7], 3, replace=False).tolist()) == [5, 6, 7]
    assert jw.unique(rng.choice([-1, 1], (9, 9))).tolist() == [-1, 1]
    with pytest.raises(ValueError, match="cannot take 4 of 3"):
        rng.choice(3, 4, replace=False)
    for bad in p, [2, -1, 0, 0], [1, 1, 1, 1]:
        with pytest.raises(ValueError, match="p must add up"):
            rng.choice(4, 3, replace=False, p=bad)


def test_no_gradient_is_lost_on_the_host():
    ones = jw.ones(4)
    assert jw.grad(np.linalg.norm)(ones).tolist() == [0.5] * 4
    assert jw.grad(lambda x: x.sum() * np.size(x))(ones).tolist() == [4] * 4
    with pytest.raises(TypeError, match="cbrt computes on the host"):
        jw.grad(lambda x: np.cbrt(x).sum() + x.sum())(ones)
    with pytest.raises(TypeError, match=r"as in \(2, 2\)"):
        jw.nn.max_pool(ones, 2)


def test_narrow_integers_do_not_wrap_as_parameters_of_a_draw():
    rng, ends = jw.random.default_rng(0), jw.asarray([-100, 100], jw.int8)
    assert abs(rng.uniform(ends[0], ends[1], 99)).max() <= 100
    assert rng.exponential(jw.ones(99, jw.uint8)).min() >= 0
    assert rng.normal(jw.zeros(2), dtype=jw.float32).dtype == jw.float32
    assert rng.bernoulli([0, 1]).tolist() == [False, True]


@pytest.mark.parametrize("text", ["random()", "standard_normal()", "integers(9)", "choice(9)"])
def test_one_draw_is_replaced_like_a_number(text):
    first = walker = eval(f"jw.random.default_rng(0).{text}")
    walker += 1
    assert walker == first + 1


def test_a_generator_takes_numpys_arguments():
    rng = jw.random.default_rng(0)
    assert jw.random.default_rng(rng) is rng
    assert jw.unique(rng.integers(1, 3, 99, endpoint=True)).tolist() == [1, 2, 3]
    assert jw.unique(rng.integers(2, size=99, dtype=bool)).tolist() == [False, True]
    assert rng.choice(jw.ones((2, 3)), 5, axis=1).shape == (2, 5)
    assert (rng.choice(0, 0).shape, rng.choice(jw.asarray(1)).item()) == ((0,), 0)
    assert sorted(rng.permutation(jw.asarray(3)).tolist()) == [0, 1, 2]
    letters = list("abcdefghij")
    rng.shuffle(letters)
    assert letters != sorted(letters) == list("abcdefghij")
