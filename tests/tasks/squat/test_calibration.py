from types import SimpleNamespace

import pytest

from sgg_keras.tasks.squat import calibration as squat_calibration


def recalls(value):
    return dict.fromkeys(("R@20", "R@50", "R@100"), value)


@pytest.mark.parametrize(("table", "balance"), [(0.1, 1.0), (0.51, 0.2), (0.65, 0.0)])
def test_the_balance_keeps_half_of_the_lead_over_the_frequency_table(table, balance, monkeypatch):
    """Recall falls from 0.6 by 0.2 for each unit of balance, and F is best at 1."""
    monkeypatch.setattr(squat_calibration, "frequency_scores", lambda *_: recalls(table))
    results = [
        recalls(0.6 - 0.2 * b) | {"F@50": 0.4 - 0.2 * (b - 1) ** 2} for b in squat_calibration.BALANCES
    ]
    monkeypatch.setattr(squat_calibration, "score", lambda *_: results)
    validation = SimpleNamespace(examples=[SimpleNamespace(truth=SimpleNamespace(predicates=["on"] * 300))])
    assert squat_calibration._best_balance(None, validation, cost=1.0) == balance
