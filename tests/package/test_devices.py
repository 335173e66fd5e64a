"""Numbers, lists and NumPy's arrays follow ours to a device that is not the current one."""

import inspect
import itertools

import jitweld as jw
import numpy as np
import pytest
from helpers import ON_GPU

pytestmark = pytest.mark.skipif(not ON_GPU, reason="it takes two devices")

# These take paths, settings or functions.
UNSUITABLE = ("use", "save", "load", "configure", "sync", "grad", "value_and_grad")
VALUES = [[2.0, 1.0], [1.0, 3.0]], [1.0, 2.0], [0, 1]


def public_functions(home):
    for name in getattr(home, "__all__", dir(home)):
        member = getattr(home, name)
        is_ours = str(getattr(member, "__module__", "")).startswith("jitweld")
        if is_ours and inspect.isroutine(member) and not name.startswith(("_", *UNSUITABLE)):
            yield name, member


def argument_lists():
    for own, other in itertools.product(VALUES, [*VALUES, 1, np.ones(2)]):
        x = jw.asarray(own, device="cpu")
        yield from [(x,), (x, other), (other, x), (x, other, other), (x, x, other), ([x, other],)]


def mixes_devices(function, arguments):
    try:
        function(*arguments)
    except Exception as error:  # most lists do not suit the function
        return "one array is on" in str(error)
    return False


@pytest.mark.parametrize(
    "home", [jw, jw.fft, jw.linalg, jw.nn, jw.signal, jw.sparse, jw.random.default_rng(0)]
)
def test_no_function_mixes_devices_by_itself(home):
    functions = dict(public_functions(home))
    mixing = [
        name
        for name, function in functions.items()
        if any(mixes_devices(function, arguments) for arguments in argument_lists())
    ]
    try:
        jw.sync()
    except (IndexError, np.linalg.LinAlgError):
        jw.sync()
    assert functions
    assert not mixing, " ".join(mixing)


@pytest.mark.parametrize(
    "text",
    [
        "jw.einsum('ij,j', x, np.ones(2))",
        "jw.matmul([[True, False]], x > 0)",
        "jw.concat([[1.0], x], axis=None)",
        "jw.nn.layer_norm(x, weight=np.ones(2), bias=[0.0, 1.0])",
        "jw.average(x, 0, weights=[1, 2])",
        "jw.scan(lambda total, each: (total + each, total), 0.0, x[0])[1]",
        "jw.vjp(jw.sin, x)[1](np.ones((2, 2)))[0]",
        "jw.nn.attention(x, x, x, mask=np.ones((2, 2), bool))",
        "jw.nn.attention(x, x, x, causal=True, key_count=1)",
        "jw.nn.batch_norm(x, weight=[1.0, 2.0], training=True)",
        "jw.nn.conv(x[None], np.ones((3, 2, 1)), np.ones(3), padding=1)",
        "jw.nn.conv_transpose(x[None], np.ones((2, 3, 2)), np.ones(3), stride=2)",
        "jw.nn.cross_entropy(x, [0, 1], ignore_index=1)",
        "jw.signal.convolve_separable(x, [[1.0], [1.0, 2.0]], 'same', fill=2.0)",
        "jw.signal.interpolate(x, [[0.5], [9.0]], fill=2.0)",
        "jw.vjp(lambda a: (a.to_device('cuda'), -a), x)[1]((np.eye(2), np.eye(2)))[0]",
        "jw.sparse.from_triplets(x[0], [0, 1], [0, 1], (2, 2)).toarray()",
        "jw.random.normal(x)",
    ],
)
def test_the_result_is_beside_the_array(text):
    before = jw.current_device()
    result = eval(text, {"jw": jw, "np": np, "x": jw.ones((2, 2), device="cpu")})
    assert (str(result.device), jw.current_device()) == ("cpu", before)
