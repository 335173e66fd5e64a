"""That nn, random, signal, sparse and files pass their arguments on. The C tests check the rest."""

import pickle

import jitweld as jw
import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.sparse
import scipy.special
from helpers import assert_same, noise
from jitweld import nn


def normalised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def test_layers():
    x, w, b = noise(2, 4, 6), noise(6, seed=1), noise(6, seed=2)
    ours, weight, bias = map(jw.asarray, (x, w, b))
    assert_same(nn.linear(ours, ours[0], bias[:4]), x @ x[0].T + b[:4])
    assert_same(nn.layer_norm(ours, weight, bias), normalised(x, -1) * w + b)
    assert_same(nn.rms_norm(ours, weight, eps=0), x / np.sqrt((x * x).mean(-1, keepdims=True)) * w)
    assert_same(nn.group_norm(ours, 2), normalised(x.reshape(2, 2, -1), -1).reshape(x.shape))
    assert_same(nn.gelu(ours), x * scipy.special.ndtr(x))
    assert_same(nn.gelu(ours, "tanh"), x * scipy.special.ndtr(x), 1e-3)
    assert_same(nn.silu(ours), x * scipy.special.expit(x))
    assert_same(nn.log_softmax(ours, 1), scipy.special.log_softmax(x, 1))
    assert_same(nn.one_hot([1, 0], 2), np.eye(2)[::-1])
    losses = -scipy.special.log_softmax(x[0], 1)[range(4), [1, 5, 0, 2]] * [1, 0, 1, 1]
    assert_same(nn.cross_entropy(ours[0], [1, 5, 0, 2], ignore_index=5, reduction="none"), losses)
    assert_same(nn.cross_entropy(ours[0], [1, -100, 0, 2]), losses.sum() / 3)
    assert_same(nn.cross_entropy(ours[0], [1, -100, 0, 2], reduction="sum"), losses.sum())
    turned = x[..., ::2] + 1j * x[..., 1::2]
    turned *= np.exp(1j * np.outer(np.arange(3, 7), 50.0 ** (-np.arange(3) / 3)))
    assert_same(nn.rotary(ours, 3, base=50, interleaved=True), turned.view(float), 1e-6)


def test_attention():
    q, k, v = noise(2, 3, 4), noise(1, 6, 4, seed=1), noise(1, 6, 4, seed=2)
    scores = np.where(np.tri(3, 5, 2, bool), 0.3 * q @ k[:, :5].mT, -np.inf)
    ours = nn.attention(*map(jw.asarray, (q, k, v)), causal=True, key_count=5, scale=0.3)
    assert_same(ours, scipy.special.softmax(scores, -1) @ v[:, :5])
    assert_same(nn.attention(*map(jw.asarray, (q, k, v)), scale=0)[0, 0], v[0].mean(0))


def test_batch_norm_moves_its_statistics_in_place():
    x, mean, variance = noise(5, 3), jw.zeros(3), jw.ones(3)
    assert_same(
        nn.batch_norm(jw.asarray(x), mean, variance, training=True, momentum=1), normalised(x, 0)
    )
    assert_same(mean, x.mean(0))
    assert_same(
        nn.batch_norm(jw.asarray(x), mean, variance, eps=0), (x - x.mean(0)) / x.std(0, ddof=1)
    )


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution_and_pooling(rank):
    x, filters = noise(1, *[6] * rank), noise(1, 1, *[3] * rank, seed=1)
    ours, weights, every_other = (
        jw.asarray(x),
        jw.asarray(filters),
        (..., *[slice(None, None, 2)] * rank),
    )
    same = scipy.signal.correlate(x, filters[0], "same")
    assert_same(nn.conv(ours, weights, jw.ones(1), stride=2, padding=1), same[every_other] + 1)
    assert_same(nn.conv_transpose(ours, weights), scipy.signal.convolve(x, filters[0]))
    windows, taps = x.reshape(1, *[3, 2] * rank), tuple(range(2, 2 * rank + 1, 2))
    assert_same(nn.max_pool(ours, [2] * rank), windows.max(taps))
    assert_same(nn.mean_pool(ours, [2] * rank), windows.mean(taps))


def test_optimisers_update_in_place():
    whole = jw.ones(4)
    optimiser = nn.SGD({"a": whole[:2], "b": whole[2:]}, lr=0.5, momentum=0.5)
    for _ in range(2):
        optimiser.step({"b": jw.full(2, 2.0), "a": jw.ones(2)})
    assert whole.tolist() == [-0.25, -0.25, -1.5, -1.5]
    nn.AdamW([whole], 1, (0, 0), 0, 0).step([jw.full(4, 3.0)])
    assert whole.tolist() == [-1.25, -1.25, -2.5, -2.5]
    clipped, norm = nn.clip_by_global_norm([jw.full(1, 3.0), {"x": jw.full(1, 4.0)}], 1)
    assert (float(norm), clipped[1]["x"].item()) == pytest.approx((5, 0.8))


def test_tied_weights_step_by_the_sum_of_their_gradients():
    weight = jw.ones(1)
    model = {"embedding": weight, "head": weight}
    gradients = jw.grad(lambda tied: (2 * tied["embedding"] + 3 * tied["head"]).sum())(model)
    nn.SGD(model, lr=1).step(gradients)
    assert weight.tolist() == [-4]


def test_random_numbers_follow_their_seed():
    rng = jw.random.default_rng(3)
    first = rng.normal(2, 3, 20_000)
    twin = pickle.loads(pickle.dumps(rng))
    assert jw.array_equal(first, jw.random.default_rng(3).normal(2, 3, 20_000))
    assert jw.array_equal(rng.random(9), twin.random(9))
    assert (float(first.mean()), float(first.std())) == pytest.approx((2, 3), abs=0.1)
    assert rng.uniform(jw.zeros(3, jw.float32), 1, dtype=jw.float32).shape == (3,)
    assert jw.unique(rng.integers(2, 5, 100)).tolist() == [2, 3, 4]
    assert sorted(rng.permutation([5, 6, 7]).tolist()) == [5, 6, 7]
    assert float(rng.bernoulli(0.25, 20_000).mean()) == pytest.approx(0.25, abs=0.02)
    assert jw.unique(nn.dropout(jw.ones(99), 0.5, rng)).tolist() == [0, 2]
    assert int(nn.sample(jw.asarray([0.0, 0.1, 0.0]), rng, top_k=1)) == 1


def test_a_wider_bias_does_not_widen_a_layer():
    x, bias = jw.ones((1, 1, 1), jw.float16), jw.ones(1, jw.float32)
    for y in nn.linear(x, x[0], bias), nn.conv(x, x, bias), nn.conv_transpose(x, x, bias):
        assert_same(y, np.float16([[[2]]]))


def test_filters():
    x, weights = noise(6, 7), noise(3, 3, seed=1)
    assert_same(jw.signal.convolve(x, weights, "full"), scipy.signal.convolve(x, weights))
    assert_same(
        jw.signal.correlate(x, weights, fill=2),
        scipy.ndimage.correlate(x, weights, mode="constant", cval=2),
    )
    assert_same(
        jw.signal.convolve_separable(x, weights[:2], "valid"),
        scipy.signal.convolve(x, np.outer(*weights[:2]), "valid"),
    )
    for name in ("median_filter", "minimum_filter", "maximum_filter"):
        assert_same(
            getattr(jw.signal, name)(x, (3, 3), edge="reflect"), getattr(scipy.ndimage, name)(x, 3)
        )
    places = [[0.5, 4.25], [1.5, 2.0]]
    assert_same(jw.signal.interpolate(x, places), scipy.ndimage.map_coordinates(x, places, order=1))
    assert_same(jw.signal.resize(x, (11, 13), align_corners=True)[::2, ::2], x)


def test_further_linear_algebra():
    a, b = noise(4, 4), noise(4, seed=1)
    assert_same(
        jw.linalg.solve_triangular(a, b, lower=True),
        scipy.linalg.solve_triangular(a, b, lower=True),
    )
    rows, lower, upper = jw.linalg.lu(a)
    assert_same(lower @ upper, a[np.asarray(rows)])
    assert jw.top_k(b, 2).indices.tolist() == np.argsort(-b)[:2].tolist()
    assert (
        jw.matmul(*[jw.full((2, 2), 100, jw.int8)] * 2, dtype=jw.int32)[0].tolist() == [20000] * 2
    )


@pytest.mark.parametrize(
    ("a", "b", "rcond"),
    [
        (noise(5, 2), noise(5, seed=1), None),
        (noise(5, 2), 1j + noise(5, 3, seed=1), None),
        (noise(2, 5), noise(2, 3, seed=1), None),
        (noise(3, 3).astype("f4"), noise(3, seed=1), None),
        ([[1, 0], [1, 1], [1, 2]], [1, 0, 2], None),
        (np.diag([1, 1e-3]), [1, 1], 0.01),
        (np.diag([1, 1e-20]), [1, 1], -1),
    ],
)
def test_least_squares_has_numpys_four_results(a, b, rcond):
    x, residuals, rank, s = np.linalg.lstsq(a, b, rcond)
    for found in jw.linalg.lstsq(a, b, rcond), np.linalg.lstsq(jw.asarray(a), b, rcond=rcond):
        for ours, expected in zip(found, (x, residuals, np.int64(rank), s), strict=True):
            assert_same(ours, expected)


def test_least_squares_has_residuals_at_any_rank():
    found = jw.linalg.lstsq([[1, 0], [0, 1e-3], [0, 0]], [1, 2, 3], rtol=0.01)
    assert_same(found.residuals, np.array([13.0]))
    assert found.rank == 1


@pytest.mark.parametrize("b", [noise(5, seed=1), noise(5, 4, seed=1)])
def test_least_squares_takes_a_batch(b):
    a = noise(3, 5, 2)
    expected = zip(*(np.linalg.lstsq(each, b) for each in a), strict=True)
    for ours, parts in zip(jw.linalg.lstsq(a, b), expected, strict=True):
        assert_same(ours.astype(float), np.array(parts, float))


def test_least_squares_has_a_gradient():
    a, b = noise(5, 2), jw.ones(5)
    assert_same(jw.grad(lambda b: jw.linalg.lstsq(a, b).x.sum())(b), np.linalg.pinv(a).sum(0))


def test_least_squares_does_not_compute_what_is_dropped(counted):
    a, b = jw.asarray(noise(20, 12)), jw.asarray(noise(20, seed=1))
    jw._c.jw_lstsq(a, b, None).tolist()
    for_the_solution = counted("launches")
    x = jw.linalg.lstsq(a, b)[0]
    x.tolist()
    assert counted("launches") == 2 * for_the_solution


def test_sparse_matrices(tmp_path):
    dense = np.where(noise(5, 4) > 0, noise(5, 4, seed=1), 0)
    matrix, vector = jw.sparse.from_scipy(scipy.sparse.coo_array(dense)), noise(4, seed=2)
    assert (matrix.shape, matrix.nnz) == ((5, 4), np.count_nonzero(dense))
    assert_same(matrix @ vector, dense @ vector)
    assert_same(jw.ones((2, 5)) @ matrix, np.ones((2, 5)) @ dense)
    slopes = jw.grad(lambda data: (matrix.with_data(data) @ vector).sum())(matrix.data)
    assert_same(slopes, vector[np.asarray(matrix.indices)])
    jw.sparse.save(tmp_path / "a.mtx", pickle.loads(pickle.dumps(jw.sparse.from_dense(dense))))
    assert_same(jw.sparse.load(tmp_path / "a.mtx").toarray(), dense)
    assert jw.sparse.from_triplets([1, 2], [0, 0], [1, 1], (1, 2)).toarray().tolist() == [[0, 3]]


def test_files(tmp_path):
    x = noise(2, 3)
    jw.save(tmp_path / "é x.npy", x)
    assert_same(
        jw.load(str(tmp_path / "é x.npy"), dtype=jw.float32),
        np.float32(np.load(tmp_path / "é x.npy")),
    )
    jw.save_named(tmp_path / "a.safetensors", {"größe": x, "n": 3}, metadata={"by": "me"})
    loaded = jw.load_named(tmp_path / "a.safetensors", float_dtype=jw.bfloat16)
    assert {name: array.dtype for name, array in loaded.items()} == {
        "größe": jw.bfloat16,
        "n": jw.int64,
    }
    assert jw.load_metadata(tmp_path / "a.safetensors") == {"by": "me"}
    (tmp_path / "t.csv").write_text("a;b\n1,5;2\n;4\n")
    columns = jw.load_named(tmp_path / "t.csv", ["a"], missing_is_nan=True)
    assert_same(columns["a"], np.array([1.5, np.nan]))
    assert jw.load(tmp_path / "t.csv", columns=[-1]).tolist() == [[2], [4]]
    with pytest.raises(TypeError, match="'sep'"):
        jw.load(tmp_path / "t.csv", sep=";")
