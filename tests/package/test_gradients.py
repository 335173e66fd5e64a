"""Gradients over trees, and loops in one kernel."""

import collections
import gc
import math

import jitweld as jw
import numpy as np
import pytest
from helpers import assert_same, noise

Pair = collections.namedtuple("Pair", "weight unused")


def test_a_gradient_has_the_form_of_its_argument(capfd):
    def loss(tree, scale):
        return scale * (tree["a"][0].weight * tree["b"] ** 2).sum(), "more"

    tree = {"b": jw.asarray([1.0, 2.0]), "a": [Pair(3.0, jw.ones(1, jw.float32)), None]}
    (value, more), (found, by_scale) = jw.value_and_grad(loss, (0, 1), has_aux=True)(tree, 2.0)
    assert (float(value), more, float(by_scale), found["a"][1]) == (30, "more", 15, None)
    assert_same(found["b"], np.array([12.0, 24.0]))
    assert_same(found["a"][0].weight, np.float64(10))
    assert_same(found["a"][0].unused, np.float32([0]))
    assert capfd.readouterr().err == ""


def test_gradients_nest_and_tell_uses_of_one_array_apart():
    x = jw.asarray(0.5)
    assert float(jw.grad(jw.grad(jw.sin))(x)) == pytest.approx(-math.sin(0.5))
    assert float(jw.grad(lambda y: y * x * jw.detach(y))(x)) == 0.25
    assert float(jw.grad(lambda y: y * jw.grad(lambda z: z + y)(y))(x)) == 1
    assert float(jw.grad(lambda y: 3.0)(x)) == 0


def test_gradients_pass_through_branches_writes_and_views():
    def function(x):
        while x.sum() < 10:
            x *= 2
        x[1:][0] = x[0] * x[2]
        return x[[0, 1, 1]].sum()

    x = jw.asarray([1.0, 1.0, 1.0])
    assert jw.grad(function)(x).tolist() == [36, 0, 32]
    assert x.tolist() == [1, 1, 1]


def test_an_exception_ends_the_recording(counted):
    with pytest.raises(ZeroDivisionError):
        jw.grad(lambda x: jw.exp(x) * (1 / 0))(1.0)
    assert float(jw.grad(jw.square)(3.0)) == 6
    assert counted("live_handles") == 0


def test_a_pullback_outlives_other_gradients_without_running_its_function_again(counted):
    calls = []

    def function(x, y):
        calls.append(1)
        return {"product": x * y, "sum": jw.exp(x).sum(), "count": (x > 0).sum()}

    x = noise(3)
    result, pullback = jw.vjp(function, jw.asarray(x), 2.0)
    jw.eval(result, jw.grad(jw.sin)(1.0))
    for scale in (1, 3):
        by_x, by_y = pullback({"sum": scale, "count": None, "product": jw.ones(3)})
        assert_same(by_x, 2 + scale * np.exp(x))
        assert_same(by_y, x.sum())
    assert len(calls) == 1
    with pytest.raises(ValueError, match="one tree has"):
        pullback({"sum": 1})
    with pytest.raises(RuntimeError, match="same gradient"):
        jw.grad(pullback)(result["sum"])
    del result, pullback, by_x, by_y
    gc.collect()
    assert (counted("live_handles"), counted("live_bytes")) == (0, 0)


def test_a_pullback_inside_a_gradient_is_differentiated():
    def slope(x):
        return jw.vjp(lambda y: y**3, x)[1](1.0)[0]

    assert float(jw.grad(slope)(2.0)) == 12


def test_a_loop_is_one_kernel(counted):
    squares = jw.asarray([1.0, 4.0, 100.0])
    final = jw.loop(
        lambda _, s: {"root": (s["root"] + squares / s["root"]) / 2, "passes": s["passes"] + 1},
        1000,
        {"passes": jw.zeros(3, int), "root": squares},
        stop=lambda s: abs(s["root"] ** 2 - squares) < 1e-12,
    )
    jw.eval(final)
    assert counted("launches") == 1
    assert (final["root"].round().tolist(), final["passes"].tolist()) == ([1, 2, 10], [0, 5, 8])


def test_the_index_of_a_loop_has_64_bits():
    passes = 50_000
    assert int(jw.loop(lambda i, _: i * i, passes, 0)) == (passes - 1) ** 2


def test_a_scan_stacks_its_outputs_and_has_gradients(counted):
    def totals(x):
        return jw.scan(
            lambda total, each: (total + each, total + each), jw.zeros(2), x, axis=1, reverse=True
        )

    x = jw.asarray(noise(2, 5))
    last, running = totals(x)
    jw.eval(last, running)
    assert counted("launches") == 1
    assert_same(running, noise(2, 5)[:, ::-1].cumsum(1)[:, ::-1])
    assert jw.grad(lambda x: totals(x)[1].sum())(x)[0].tolist() == [1, 2, 3, 4, 5]


def test_a_bodys_exception_comes_out_of_its_loop():
    def body(index, state):
        return state + [1][int(index)]

    with pytest.raises(IndexError, match="list index"):
        jw.loop(body, 3, jw.zeros(2))
    with pytest.raises(TypeError, match="made it float64"):
        jw.loop(lambda _, state: state / 2, 3, jw.arange(2))


@pytest.mark.parametrize("draw", ["standard_normal", "random", "integers"])
def test_each_pass_draws_other_random_numbers(draw):
    rng = jw.random.default_rng(1)

    def fresh():
        return rng.integers(9, size=4000) if draw == "integers" else getattr(rng, draw)(4000)

    total = jw.loop(lambda _, total: total + fresh(), 16, jw.zeros(4000))
    assert float(total.std() / fresh().std()) == pytest.approx(4, rel=0.1)


def test_an_inner_loop_draws_other_numbers_in_each_outer_pass():
    rng = jw.random.default_rng(0)

    def body(state, _):
        return state, jw.loop(lambda _, total: total + rng.random(2), 2, jw.zeros(2))

    assert jw.unique(jw.scan(body, jw.zeros(2), jw.zeros((3, 2)))[1]).size == 6


def test_a_scans_trial_call_changes_no_result():
    def function(x):
        y = x * 1
        view = y[:2]
        y *= 2
        return jw.scan(lambda s, e: (s + view * e, None), jw.zeros(2), jw.ones((3, 2)))[0].sum()

    assert jw.grad(function)(jw.ones(3)).tolist() == [6, 6, 0]
    _, inverses = jw.scan(lambda s, m: (s, jw.linalg.inv(m)), 0.0, jw.stack([2 * jw.eye(2)] * 3))
    assert float(inverses.sum()) == 3
