"""Operands and shapes that need converting, in operators and in functions alike."""

import operator

import jitweld as jw
import numpy as np
import pytest

RELATIONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


@pytest.mark.parametrize("update", [operator.iadd, operator.imul])
def test_bools_add_and_multiply_in_place(update):
    left, right = np.array([True, True, False, False]), np.array([True, False, True, False])
    ours = jw.asarray(left)
    assert update(ours, jw.asarray(right)) is ours
    assert ours.tolist() == update(left, right).tolist()


@pytest.mark.parametrize("name", RELATIONS)
@pytest.mark.parametrize("number", [300, -1, 2**70, np.int64(-1), np.uint16(256)])
def test_an_integer_that_the_dtype_cannot_hold_compares(name, number):
    theirs = np.array([0, 44, 255], np.uint8)
    ours = jw.asarray(theirs)
    for compare in RELATIONS[name], getattr(jw, name):
        assert compare(ours, number).tolist() == RELATIONS[name](theirs, number).tolist()
        assert compare(number, ours).tolist() == RELATIONS[name](number, theirs).tolist()


def test_an_integer_just_past_the_range_differs_from_its_end():
    ends = jw.asarray([-(2**63), 2**63 - 1])
    assert (ends == -(2**63) - 1).tolist() == (ends == 2**63).tolist() == [False, False]
    assert not jw.equal(2**63 - 1, 2**63)
    assert (ends < 10**400).tolist() == [True, True]
    assert (jw.asarray([2.0**70, 2.0**71]) > 2**70).tolist() == [False, True]


@pytest.mark.parametrize("xp", [jw, np])
def test_an_array_gives_a_shape(xp):
    x = jw.zeros(4)
    assert x.reshape(xp.asarray([2, 2])).shape == (2, 2)
    assert x.reshape(2, 2).reshape(xp.asarray(4)).shape == (4,)
    assert jw.ones(xp.asarray([3, 1])).shape == (3, 1)
    assert jw.ones(xp.asarray(3)).shape == (3,)


def test_a_list_of_lists_is_walked_no_more_often_for_being_longer():
    class Rows(list):
        walks = 0

        def __iter__(self):
            self.walks += 1
            return super().__iter__()

    few, many = (Rows([[1.0, 2.0]] * count) for count in (2, 50))
    assert jw.stack(few).tolist() == [[1, 2]] * 2
    assert jw.stack(many).tolist() == [[1, 2]] * 50
    assert many.walks == few.walks > 0
