"""Linear algebra against NumPy and SciPy. Factorisations are judged by their residuals."""

import itertools
import os

import numpy as np
import scipy.linalg

import layouts
from c_library import Array, along, download, jw, scope, upload
from dtypes import dtype_of
from harness import TestCase, main

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]

# Up to 8 rows go to our own kernels, and so does a batch of 12 rows on a GPU.
SQUARE = [(0, 0), (0, 3, 3), (2, 0, 0), (1, 1), (2, 2), (37, 3, 3), (2, 3, 4, 4), (7, 7), (9, 9)]
SQUARE += [(3, 12, 12), (2, 33, 33)]
OBLONG = [(0, 3), (3, 0), (1, 5), (5, 1), (3, 5, 2), (2, 3, 8), (1, 11), (2, 21, 10), (10, 21)]
KINDS = ["random", "graded", "deficient", "zero", "huge", "tiny"]
rng = np.random.default_rng(0)


def normal(shape, dtype):
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def adjoint(x):
    return x.conj().mT


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def sample(shape, dtype, kind="random"):
    """Graded ones are ill-conditioned. The squares of huge and tiny ones are out of range."""
    x, limits = normal(shape, dtype), np.finfo(dtype)
    if kind in ("graded", "deficient") and x.size:
        u, values, vh = np.linalg.svd(wide(x), full_matrices=False)
        places = np.linspace(0, 1, values.shape[-1])
        values = (100 * limits.eps) ** places if kind == "graded" else 1.0 * (places < 0.5)
        x = (u * values) @ vh
    scale = {"zero": 0, "huge": limits.max**0.6, "tiny": limits.max**-0.6}.get(kind, 1)
    return (x * scale).astype(dtype)


def definite(shape, dtype, kind="random"):
    x = wide(sample(shape, dtype, kind))
    u, values, _ = np.linalg.svd(x)
    return ((u * values[..., None, :]) @ adjoint(u)).astype(dtype)


def cofactors(x):
    """By their definition, of whole numbers."""
    found = np.empty_like(wide(x))
    for i, j in np.ndindex(x.shape[1:]):
        minors = np.delete(np.delete(wide(x), i, 1), j, 2)
        found[:, i, j] = (-1) ** (i + j) * np.round(np.linalg.det(minors))
    return found


def given(values):
    """In some layout."""
    layout = layouts.KEEPING_VALUES[rng.integers(len(layouts.KEEPING_VALUES))]
    return layout(rng, values, dtype_of(values))[0]


def results(function, count, *arguments):
    places = [(Array * 1)() for _ in range(count)]
    function(*arguments, *places)
    return [place[0] for place in places]


def fetched(function, count, *arguments):
    return [download(x) for x in results(function, count, *arguments)]


def size(x):
    return np.abs(x).max(initial=0).astype(np.float64)


def assert_close(got, want, dtype, scale=None, slack=1):
    """Within some roundings of `scale`, or else of the greatest wanted magnitude."""
    assert got.shape == want.shape, f"{got.shape} is not {want.shape}"
    roundings = 8 * slack * max((1, *want.shape[-2:]))
    allowed = roundings * float(np.finfo(dtype).eps) * (size(want) if scale is None else scale)
    assert size(wide(got) - want) <= allowed, f"{size(wide(got) - want)} is more than {allowed}"


def assert_orthonormal(q):
    identity = np.broadcast_to(np.eye(q.shape[-1]), q.shape[:-2] + q.shape[-1:] * 2)
    assert_close(adjoint(wide(q)) @ q, identity, q.dtype, slack=2)


def assert_solves(a, x, b):
    assert x.dtype == np.result_type(a, b)
    x, b = (x[..., None], b[:, None]) if b.ndim == 1 else (x, b)
    product = wide(a) @ x
    scale = size(np.abs(wide(a)) @ np.abs(x))
    assert_close(product, np.broadcast_to(b, product.shape), x.dtype, scale)


def real_of(dtype):
    return np.finfo(dtype).dtype


def right_sides(shape, dtype):
    *batch, rows, _ = shape
    shapes = [(rows,), (rows, 0), (*batch, rows, 2), (2, *[1] * len(batch), rows, 1), (rows, 11)]
    return [normal(each, dtype) for each in shapes]


class Case(TestCase):
    def for_each(self, check, shapes, kinds=KINDS):
        """Each shape meets each dtype and each kind. The simulator is slow, so it takes a few."""
        cases = [
            (shape, dtype, kind)
            for (i, shape), (j, kind) in itertools.product(enumerate(shapes), enumerate(kinds))
            for dtype in (DTYPES if j == 0 else [DTYPES[(i + j) % len(DTYPES)]])
        ]
        for shape, dtype, kind in cases[:: 5 if os.environ.get("JITWELD_TEST_SIMULATED") else 1]:
            with self.subTest(shape=shape, dtype=dtype, kind=kind), scope():
                check(shape, dtype, kind)


REGULAR = ["random", "graded", "huge", "tiny"]


class Systems(Case):
    def test_solve(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            factors = results(jw.lu, 3, given(a))
            for b in right_sides(shape, dtype):
                assert_solves(a, download(jw.solve(given(a), given(b))), b)
                assert_solves(a, download(jw.lu_solve(*factors, given(b))), b)
            assert_solves(a.mT, download(jw.inv(given(a))).mT, np.eye(shape[-1], dtype=dtype))

        self.for_each(check, SQUARE, REGULAR)

    def test_a_solve_reads_one_triangle(self):
        def check(shape, dtype, _):
            eye = np.eye(shape[-1], dtype=dtype)
            for name, is_unit in itertools.product(["LOWER", "UPPER"], [False, True]):
                keep = np.tril if name == "LOWER" else np.triu
                a = keep(sample(shape, dtype)) * (1 - eye) / 4 + (eye if is_unit else 3 * eye)
                is_read = keep(np.ones(shape[-2:])) > is_unit * eye.real
                spoilt = given(np.where(is_read, a, np.nan))
                for b in right_sides(shape, dtype)[::2]:
                    x = jw.solve_triangular(spoilt, given(b), "UNIT_" * is_unit + name)
                    assert_solves(a, download(x), b)

        self.for_each(check, SQUARE, ["random"])

    def test_dtypes_promote(self):
        a = np.array([[2, 1], [1, 3]])
        for left, right, both in [
            (np.float32, np.float64, np.float64),
            (np.float64, np.complex64, np.complex128),
            (np.float64, np.int8, np.float64),
            (np.int64, np.int64, np.float32),
            (np.float16, np.float16, np.float32),
        ]:
            x = download(jw.solve(upload(a.astype(left)), upload(np.array([3, 4], right))))
            assert (x.dtype, x.tolist()) == (both, [1, 1])

    def test_determinants(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            want = np.linalg.slogdet(wide(a))
            sign, log = fetched(jw.slogdet, 2, given(a))
            det = download(jw.det(given(a)))
            assert (sign.dtype, log.dtype, det.dtype) == (dtype, real_of(dtype), dtype)
            tolerance = 1000 * np.finfo(dtype).eps
            np.testing.assert_allclose(sign, want.sign, tolerance)
            np.testing.assert_allclose(log, want.logabsdet, tolerance, tolerance)
            if kind in ("random", "zero"):
                np.testing.assert_allclose(det, np.linalg.det(wide(a)), tolerance)

        self.for_each(check, SQUARE, ["random", "zero", "huge", "tiny"])

    def test_powers(self):
        def check(shape, dtype, _):
            a = definite(shape, dtype) / 8 + np.eye(shape[-1], dtype=dtype)
            for n in (0, 1, 2, 5, -1, -3):
                got = download(jw.matrix_power(given(a), n))
                assert_close(got, np.linalg.matrix_power(wide(a), n), dtype, slack=4)

        self.for_each(check, SQUARE[:-2], ["random"])

    def test_least_squares(self):
        def check(shape, dtype, kind):
            a, rtol = sample(shape, dtype, kind), 1e-3
            inverse = np.linalg.pinv(wide(a), rtol=rtol)
            slack = 4 * max(1, shape[-1] * size(a) * size(inverse))
            assert_close(download(jw.pinv(given(a), rtol)), inverse, dtype, slack=slack)
            for b in right_sides(shape, dtype):
                x = download(jw.lstsq(given(a), given(b), rtol))
                assert_close(x, inverse @ b, dtype, size(inverse) * size(b), slack * shape[-2])
            rank = download(jw.matrix_rank(given(a), None))
            want = (np.linalg.svdvals(wide(a)) > 1e-4 * size(a)).sum(-1)
            assert (rank.dtype, rank.tolist()) == (np.int64, want.tolist())

        self.for_each(check, SQUARE[:-1] + OBLONG, ["random", "deficient", "zero", "huge"])

    def test_ill_conditioned_least_squares_leave_a_small_residual(self):
        for shape, dtype in itertools.product([(7, 5), (40, 12)], DTYPES):
            a = sample(shape, dtype, "graded")
            b = a @ normal(shape[1], dtype)
            assert_solves(a, download(jw.lstsq(given(a), given(b), None)), b)

    def test_each_matrix_may_have_its_own_tolerance(self):
        a, rtol = np.stack([np.diag([1, 0.1, 0.01])] * 3), np.array([0.5, 0.05, 0])
        assert download(jw.matrix_rank(upload(a), upload(rtol))).tolist() == [1, 2, 3]
        got = download(jw.pinv(upload(a), upload(rtol)))
        assert_close(got, np.linalg.pinv(a, rtol=rtol), a.dtype)


class Factorisations(Case):
    def test_lu(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            rows, lower, upper = fetched(jw.lu, 3, given(a))
            assert (np.sort(rows) == np.arange(shape[-2])).all()
            assert (lower == np.tril(lower, -1) + np.eye(*lower.shape[-2:])).all()
            assert (upper == np.triu(upper)).all() and size(lower) < 1.42
            assert_close(wide(lower) @ upper, np.take_along_axis(a, rows[..., None], -2), dtype)
            if kind == "random" and a.size:
                assert_close(upper, scipy.linalg.lu(wide(a))[2], dtype, slack=20)

        self.for_each(check, SQUARE + OBLONG)

    def test_cholesky(self):
        def check(shape, dtype, kind):
            a, is_lower = definite(shape, dtype, kind), np.tri(shape[-1], dtype=bool)
            lower = download(jw.cholesky(given(np.where(is_lower, a, np.nan)), "LOWER"))
            upper = download(jw.cholesky(given(np.where(is_lower.T, a, np.nan)), "UPPER"))
            for factor in (lower, adjoint(upper)):
                assert (factor == np.tril(factor)).all() and factor.dtype == dtype
                assert (np.linalg.diagonal(factor).real > 0).all()
                assert_close(wide(factor) @ adjoint(factor), a, dtype)
            b = normal(shape[-1], dtype)
            assert_solves(a, download(jw.cholesky_solve(given(lower), given(b), "LOWER")), b)
            assert_solves(a, download(jw.cholesky_solve(given(upper), given(b), "UPPER")), b)

        self.for_each(check, SQUARE, REGULAR)

    def test_qr(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            for basis in ("REDUCED", "COMPLETE"):
                q, r = fetched(jw.qr, 2, given(a), basis)
                want = np.linalg.qr(wide(a), basis.lower())
                assert (q.shape, r.shape) == (want.Q.shape, want.R.shape)
                assert (r == np.triu(r)).all()
                assert_orthonormal(q)
                assert_close(wide(q) @ r, a, dtype)
            if kind == "random":
                alone = (Array * 1)()
                jw.qr(given(a), "COMPLETE", None, alone)
                assert_close(download(alone[0]), want.R, dtype, slack=20)

        self.for_each(check, SQUARE + OBLONG)

    def test_svd(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            for basis in ("REDUCED", "COMPLETE"):
                u, values, vh = fetched(jw.svd, 3, given(a), basis)
                want, count = np.linalg.svd(wide(a), basis == "COMPLETE"), min(shape[-2:])
                assert (u.shape, vh.shape) == (want.U.shape, want.Vh.shape)
                assert values.dtype == real_of(dtype) and (np.diff(values) <= 0).all()
                assert_orthonormal(u)
                assert_orthonormal(adjoint(vh))
                scaled = wide(u[..., :count]) * values[..., None, :]
                assert_close(scaled @ vh[..., :count, :], a, dtype, size(values))
                assert_close(values, want.S, dtype)
            assert_close(download(jw.svdvals(given(a))), want.S, dtype)

        self.for_each(check, SQUARE + OBLONG)

    def test_eigh(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind) if kind == "random" else definite(shape, dtype, kind)
            a = (a + adjoint(a)) / 2
            spoilt = np.where(np.tri(shape[-1], dtype=bool), a, np.nan)
            values, vectors = fetched(jw.eigh, 2, given(spoilt))
            assert values.dtype == real_of(dtype) and (np.diff(values) >= 0).all()
            assert_orthonormal(vectors)
            assert_close(wide(a) @ vectors, vectors * values[..., None, :], dtype, size(values))
            assert_close(download(jw.eigvalsh(given(spoilt))), np.linalg.eigvalsh(wide(a)), dtype)

        self.for_each(check, SQUARE)

    def test_eig(self):
        def check(shape, dtype, kind):
            a = sample(shape, dtype, kind)
            values, vectors = fetched(jw.eig, 2, given(a))
            assert values.dtype == vectors.dtype == np.result_type(dtype, np.complex64)
            assert_close(np.linalg.norm(vectors, axis=-2), np.ones(shape[:-1]), dtype)
            scaled = vectors * values[..., None, :]
            assert_close(wide(a) @ vectors, scaled, dtype, size(a), slack=8)
            if kind == "random" and a.size:
                alone = download(jw.eigvals(given(a)))
                gaps = np.abs(alone[..., None, :] - np.linalg.eigvals(wide(a))[..., None])
                assert_close(gaps.min(-1), np.zeros(shape[:-1]), dtype, size(a), slack=20)

        self.for_each(check, SQUARE)

    def test_what_is_not_finite_spoils_only_its_own_matrix(self):
        for order, dtype, bad in itertools.product([3, 10], DTYPES[1:3], [np.nan, np.inf]):
            a = definite((2, order, order), dtype)
            a[1, 2, 1] = bad
            x = upload(a)
            found = fetched(jw.eigh, 2, x) + fetched(jw.eig, 2, x)
            found += [*fetched(jw.svd, 3, x, "REDUCED"), download(jw.pinv(x, None))]
            for each in found:
                assert np.isfinite(each[0]).all() and np.isnan(each[1]).all()
            for each in (download(jw.det(x)), fetched(jw.qr, 2, x, "REDUCED")[1]):
                assert np.isfinite(each[0]).all() and not np.isfinite(each[1]).all()
            assert download(jw.matrix_rank(x, None)).tolist() == [order, -1]


class Norms(Case):
    def test_vectors(self):
        def check(shape, dtype, kind):
            x = sample(shape, dtype, kind)
            scale = size(x) or 1
            for order, (axes, keep) in itertools.product(
                [2, 1, 0, np.inf, -np.inf, 3, 0.5, -1, -2],
                [(None, False), ((-1,), True), ((0, -1), False)],
            ):
                got = download(jw.vector_norm(given(x), along(axes, keep), order))
                want = np.linalg.vector_norm(wide(x) / scale, axis=axes, keepdims=keep, ord=order)
                assert got.dtype == real_of(dtype)
                assert_close(got, want * (scale if order else 1), dtype, slack=4)

        self.for_each(check, [(1, 1), (3, 5, 7)], ["random", "zero", "huge", "tiny"])

    def test_empty_and_infinite_vectors(self):
        for order in (0, 1, 2, 3, np.inf):
            empty = upload(np.zeros((2, 0)))
            assert download(jw.vector_norm(empty, along([1]), order)).tolist() == [0, 0]
        x = np.array([[1, np.inf], [np.nan, 1], [0, 1]])
        for order in (1, 2, 3, -1, np.inf):
            got = download(jw.vector_norm(upload(x), along([1]), order))
            np.testing.assert_equal(got, np.linalg.vector_norm(x, axis=1, ord=order))

    def test_matrices(self):
        orders = {"FROBENIUS": "fro", "NUCLEAR": "nuc", "1": 1, "2": 2, "INF": np.inf}
        orders |= {"MINUS_1": -1, "MINUS_2": -2, "MINUS_INF": -np.inf}

        def check(shape, dtype, _):
            x = sample(shape, dtype)
            for name, order in orders.items():
                got = download(jw.matrix_norm(given(x), "NORM_" + name))
                assert got.dtype == real_of(dtype)
                assert_close(got, np.linalg.matrix_norm(wide(x), ord=order), dtype, slack=20)

        self.for_each(check, [(1, 1), (0, 2, 2), (3, 5, 2), (9, 12)], ["random"])

    def test_cross(self):
        for dtype, (left, right, axis) in itertools.product(
            [np.int16, *DTYPES],
            [((3,), (3,), -1), ((0, 3), (3,), -1), ((4, 3, 1), (3, 5), -2), ((3, 2), (3, 2), 0)],
        ):
            a, b = ((4 * normal(each, dtype)).round().astype(dtype) for each in (left, right))
            got = download(jw.cross(given(a), given(b), axis))
            np.testing.assert_array_equal(got, np.cross(a, b, axis=axis), strict=True)


def hermitian(x):
    return jw.matmul(x, jw.transpose(jw.conj(x)))


def second_of(function):
    return lambda a: results(function, 2, a)[1]


class ComplexGradients(TestCase):
    """tests/api/test_linalg.c has the real ones."""

    def check(self, function, *shapes):
        """Along one direction, against a central difference."""
        step, dtype = 1e-6, np.complex128
        points = [normal(shape, dtype) + 3 * np.eye(*shape[-2:]) for shape in shapes]
        directions = [normal(shape, dtype) for shape in shapes]

        def at(distance):
            moved = (upload(p + distance * d) for p, d in zip(points, directions, strict=True))
            return download(function(*moved))

        slope, found = (at(step) - at(-step)) / (2 * step), (Array * len(shapes))()
        weights = normal(slope.shape, slope.dtype)
        with scope(gradients=True):
            inputs = [upload(point) for point in points]
            jw.vjp(1, [function(*inputs)], [upload(weights)], len(inputs), inputs, found)
            got = sum(np.vdot(download(g), d).real for g, d in zip(found, directions, strict=True))
        np.testing.assert_allclose(got, np.vdot(weights, slope).real, 1e-6)

    def test_gradients(self):
        square, tall = (2, 3, 3), (2, 5, 3)
        for name, (function, *shapes) in {
            "solve": (jw.solve, square, (3, 2)),
            "large solve": (jw.solve, (10, 10), (2, 10, 2)),
            "triangular": (lambda a, b: jw.solve_triangular(a, b, "UPPER"), square, (3, 2)),
            "inv": (jw.inv, square),
            "det": (jw.det, square),
            "sign": (lambda a: results(jw.slogdet, 2, a)[0], square),
            "log": (second_of(jw.slogdet), square),
            "cholesky": (lambda a: jw.cholesky(hermitian(a), "UPPER"), square),
            "eigvalsh": (lambda a: jw.eigvalsh(hermitian(a)), square),
            "svdvals": (jw.svdvals, (2, 3, 5)),
            "pinv": (lambda a: jw.pinv(a, None), tall),
            "lstsq": (lambda a, b: jw.lstsq(a, b, None), tall, (5, 2)),
            "wide lstsq": (lambda a, b: jw.lstsq(a, b, None), (3, 5), (3, 2)),
            "norm 2": (lambda a: jw.vector_norm(a, along([1]), 2), tall),
            "norm 3": (lambda a: jw.vector_norm(a, along([1]), 3), tall),
        }.items():
            with self.subTest(name):
                self.check(function, *shapes)

    def test_the_gradient_of_a_determinant_is_its_cofactors_at_any_rank(self):
        for dtype, (order, count) in itertools.product(DTYPES, [(2, 40), (5, 200), (10, 40)]):
            shape = (count, order, order)
            x = np.round(normal(shape, dtype) * 2)
            x[::2] = np.triu(x[::2], 1) + x[::2] * np.eye(order) * (rng.random(shape)[::2] < 0.7)
            x[1::4, :, order // 2] = 0
            x = x[:, rng.permutation(order)]
            with self.subTest(dtype=dtype, order=order), scope(gradients=True):
                matrices, found, expected = upload(x), (Array * 1)(), cofactors(x).conj()
                ones = upload(np.ones(count, dtype))
                jw.vjp(1, [jw.det(matrices)], [ones], 1, [matrices], found)
                size = np.abs(expected).max((1, 2), keepdims=True) + 1
                error = np.abs(download(found[0]) - expected) / size
                self.assertLess(error.max(), 1e3 * np.finfo(dtype).eps)


if __name__ == "__main__":
    main()
