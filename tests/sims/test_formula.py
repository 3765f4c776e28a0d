import math

import numpy as np
import pandas as pd
import pytest

from rcgdm.errors import InputError
from sims.analysis.formula import columns_in, evaluate


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-alpha/(2*alpha+d)", -1 / 3),
        ("-2/(3*(d+6))", -1 / 12),
        ("-d^2 + 1", -3),  # ^ binds as a power, not as Python's xor
        ("2^-d", 0.25),
        ("max(-1/2, -1/d^2, -1) + min(d, D)", 1.75),
        ("abs(d - D) * sqrt(D) + log(exp(1))", 57),
        ("score.width / D", 8),
        ("9^9^9^9", math.inf),
        ("1/(d - 2)", math.inf),
        (-0.5, -0.5),
    ],
)
def test_arithmetic(formula, expected):
    result = evaluate(formula, {"alpha": 2, "d": 2, "D": 16, "score.width": 128})
    assert isinstance(result, float) and result == pytest.approx(expected)


def test_columns_are_floats_so_that_large_sizes_do_not_overflow():
    table = pd.DataFrame({"n": [10**15, 10], "error (m)": [1, 2], "lambda": [3, 4]})
    np.testing.assert_allclose(evaluate("N*n", table), [1e30, 100])
    assert evaluate("error (m)", table).tolist() == [1, 2]
    assert evaluate("lambda", table).tolist() == [3, 4]
    assert columns_in("sqrt(N) + max(n, 2)", table) == ["n"]


@pytest.mark.parametrize(
    "formula",
    ["x", "print(1)", "d.real", "[d]", "d if d else 1", "'2'", "True", "1j", "d +", "", "min(d)", "world",
     "d < 3", "abs(d, d)", "-" * 5000 + "d"],
)  # fmt: skip
def test_anything_else_is_refused(formula):
    with pytest.raises(InputError):
        evaluate(formula, {"d": 2, "world": "linear"})
