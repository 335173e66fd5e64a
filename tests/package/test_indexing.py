"""Subscripts, views and writes, against NumPy."""

import itertools
import random

import jitweld as jw
import numpy as np
import pytest
from helpers import assert_same, noise

SHAPE = (4, 5, 3)
BASIC = [0, -1, 2, None, ..., *np.s_[:, 1:, ::-1, 3:0:-2, 0::7, 2:2, -9:9], np.int64(1)]
ADVANCED = [[2, 0], [[1], [0]], np.array([-1, 1]), np.array(1), [], True, False, range(2)]


def random_keys(count):
    choice = random.Random(0)
    for _ in range(count):
        key = [choice.choice(BASIC + ADVANCED) for _ in range(choice.randint(1, 4))]
        if choice.random() < 0.25:
            at = choice.randrange(len(key))
            lengths = SHAPE[at : at + choice.randint(1, 2)]
            key[at] = noise(*lengths, seed=choice.randrange(9)) > 0.5
        yield tuple(key)


def with_our_arrays(key):
    return tuple(jw.asarray(item) if isinstance(item, np.ndarray) else item for item in key)


def test_any_key_reads_and_writes_as_in_numpy():
    for key, convert in zip(random_keys(1500), itertools.cycle([tuple, with_our_arrays])):
        want = noise(*SHAPE)
        x = jw.asarray(want)
        try:
            part = want[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[convert(key)]
            continue
        assert_same(x[convert(key)], part)
        for values in (noise(*np.shape(part), seed=1), 7):
            want[key] = x[convert(key)] = values
            assert_same(x, want)


VIEWS = [
    lambda xp, x: x[1],
    lambda xp, x: x[::-1][1:],
    lambda xp, x: x[:, None, 1:3],
    lambda xp, x: x.T[1],
    lambda xp, x: x.reshape(10, 6)[2:, ::2],
    lambda xp, x: x.ravel()[7:31:5],
    lambda xp, x: xp.moveaxis(xp.flip(x, 1), 0, -1)[1],
    lambda xp, x: xp.squeeze(xp.expand_dims(x, 1)[2:3]),
    lambda xp, x: xp.unstack(x, axis=1)[3],
    lambda xp, x: xp.split(x, [1, 3])[1],
    lambda xp, x: x.real[0],
    lambda xp, x: x[2, 1].imag,
]


@pytest.mark.parametrize("view_of", VIEWS)
def test_a_view_and_its_array_see_each_others_writes(view_of):
    def run(xp):
        x = xp.asarray(noise(*SHAPE) + 1j * noise(*SHAPE, seed=1))
        view, sibling, kept = view_of(xp, x), view_of(xp, x), x.copy()
        view[0] = 5
        view += 1
        x *= 2
        view[[1, 0]] -= 3
        sibling[sibling.real > 0] = 0.25
        return x, view, sibling, kept

    for ours, expected in zip(run(jw), run(np), strict=True):
        assert_same(ours, expected)


def test_a_write_that_could_not_arrive_is_refused():
    x = jw.zeros((3, 3))
    for view in (jw.broadcast_to(x, (2, 3, 3))[0], x.diagonal()[1:], x.imag):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    with pytest.raises(TypeError, match="one element"):
        x[0, 1][...] = 1
    assert not x.any()


def test_an_einsum_that_sums_nothing_shows_later_writes():
    x = jw.eye(2)
    diagonal, trace, turned = jw.einsum("ii->i", x), jw.einsum("ii", x), jw.einsum("...ji", x)
    x[0] = 5
    assert (diagonal.tolist(), float(trace), turned.tolist()) == ([5, 1], 2, [[5, 0], [5, 1]])


def test_an_element_is_a_copy():
    x = jw.arange(3)
    x[0], x[2] = x[2], x[0]
    total = x[0]
    total += 10
    x[1] += 5
    assert (x.tolist(), int(total)) == ([2, 6, 0], 12)


def test_what_was_computed_before_a_write_keeps_its_values():
    x = jw.asarray(np.arange(5000.0))
    doubled, rolled = 2 * x[:3], jw.roll(x, 0)
    x[:3] = -1
    rolled[4] = 9
    assert (doubled.tolist(), x[:5].tolist()) == ([0, 2, 4], [-1, -1, -1, 3, 4])


def test_a_slice_of_a_slice_is_one_of_the_array():
    keys = [key for key in itertools.product(BASIC[:-1], repeat=2) if key != (..., ...)]
    for first, second in itertools.product(keys[::3], keys[::7]):
        want = noise(*SHAPE)
        x = jw.asarray(want)
        try:
            part = want[first][second]
        except IndexError:
            continue
        assert_same(x[first][second], part)
        want[first][second] = x[first][second] = noise(*np.shape(part), seed=1)
        assert_same(x, want)


def test_views_in_a_loop_leave_no_trail(counted):
    x = whole = jw.zeros(5001)
    y = jw.zeros((2, 3))
    for _ in range(5000):
        x, y = x[1:], y.T
    whole += 1
    assert x.tolist() == [1]
    assert counted("live_handles") <= 4


def test_a_long_chain_of_views_passes_writes_on():
    x = whole = jw.zeros((2, 3))
    for _ in range(50_001):
        x = x.T
    x[2, 0] = 1
    assert whole.tolist() == [[0, 0, 1], [0, 0, 0]]


def test_operators_in_place_keep_the_dtype_and_shape():
    x = jw.ones(2, jw.float32)
    x += jw.ones(2)
    assert_same(x, np.float32([2, 2]))
    with pytest.raises(ValueError, match=r"\(2, 2\) cannot replace \(2,\)"):
        x += jw.ones((2, 2))
    counts = jw.arange(2)
    with pytest.raises(TypeError, match="float64 cannot replace int64"):
        counts /= 2


def test_a_slice_is_updated_in_place_by_one_kernel(counted):
    x, y = jw.asarray(noise(5000)), jw.asarray(noise(4998))
    x[1:-1] += 2 * y
    jw.eval(x)
    assert counted("launches") == 1


@pytest.mark.parametrize("name", ["add", "minimum", "maximum"])
def test_repeated_indices_combine(name):
    for key in ([1, 1, 0], (slice(None), [2, 2, 0]), 1):
        want = noise(3, 3)
        x = jw.asarray(want)
        getattr(np, name).at(want, key, noise(3, seed=1))
        getattr(jw, f"{name}_at")(x, key, noise(3, seed=1))
        assert_same(x, want)


def test_a_computed_integer_gives_a_view_too():
    def run(xp):
        x = xp.asarray(noise(3, 4))
        row, column = x[:, 0].argmax(), x[0].argmin()
        element = x[row, column]
        x[row][1] = 99
        x[:, column] *= 2
        x[1:, column].fill(7)
        return x + element

    assert_same(run(jw), run(np))


def test_a_scalar_is_replaced_and_an_array_without_axes_is_changed():
    def run(xp):
        scalar, container, seen = xp.arange(3).sum(), xp.zeros(()), []
        for _ in range(2):
            scalar /= 2
            container += 1
            seen += [scalar, container]
        return list(map(float, seen))

    assert run(jw) == run(np)


def test_rebinding_through_several_views_leaves_no_trail(counted):
    x = jw.ones((4, 4))
    for _ in range(300):
        x = x.reshape(16)
        x += 1
        x = x.reshape(4, 4)[::-1].T
    assert (float(x.min()), counted("live_handles") <= 8) == (301, True)


PARTS = "x; x[1]; x[1:3]; x[::2]; x[:, 1:]; x[:, :, ::2]; x[:, 0]; x[0, :, 0]; x.T; x.T.T; x[::-1]"
PARTS += "; x[:, None]; x.swapaxes(0, 1); x.swapaxes(0, 1)[1]; x[::2].reshape(2, 24)[:, :12]"
RESHAPES = ["ravel()", "reshape(-1)", "reshape(2, -1)", "reshape(-1, 2)", "reshape(-1, 1)"]


@pytest.mark.parametrize("reshape", RESHAPES)
@pytest.mark.parametrize("part", PARTS.split("; "))
def test_a_reshape_copies_just_where_numpys_does(part, reshape):
    def run(xp):
        x = xp.asarray(noise(4, 4, 6))
        flat = eval(f"{part}.{reshape}", {"x": x})
        flat += 1
        return x

    assert_same(run(jw), run(np))


def test_a_view_keeps_its_layout_when_its_array_is_gone():
    def run(xp):
        v = xp.zeros((3, 4)).T
        v[0].sum()
        v.ravel()[1] = 1
        v.T.ravel()[0] = 2
        for copied in xp.broadcast_to(v[0], (2, 3)).ravel(), v.diagonal().ravel():
            copied += 1
        return v

    assert_same(run(jw), run(np))


def test_writes_through_a_transpose_cost_their_slices():
    theirs = np.arange(96.0 * 96).reshape(96, 96)
    ours = jw.asarray(theirs)
    before = jw.counter("launches")
    for columns in theirs.T, ours.T:
        for i in range(24):
            columns[i] = i
    del columns
    assert_same(ours, theirs)
    assert jw.counter("launches") - before <= 12
