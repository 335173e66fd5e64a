#!/usr/bin/env python3
"""Prints the nanoseconds that Python takes to build an op on stored arrays, and to release it."""

import timeit

import jitweld as jw

EXPRESSIONS = (
    "x + y",
    "2.0 * x",
    "jw.exp(x)",
    "x[1:]",
    "x.T",
    "x.reshape(-1)",
    "x.sum(0)",
    "x @ y",
    "jw.nn.linear(x, y)",
)
CALLS, TRIALS = 100_000, 7


def main() -> None:
    x, y = jw.ones((8, 8)), jw.eye(8)
    jw.eval(x, y)
    for text in EXPRESSIONS:
        trials = timeit.repeat(
            text, number=CALLS, repeat=TRIALS, globals={"jw": jw, "x": x, "y": y}
        )
        print(f"{text:20}{min(trials) / CALLS * 1e9:6.0f}")


if __name__ == "__main__":
    main()
