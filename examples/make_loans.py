"""Makes the demo's table of loans, and trains two models of who defaults.

The table is synthetic: no row describes a real person. Needs pandas, XGBoost 3.1 and
scikit-learn 1.10, or later ones, whose models keep the labels of categories.

    python examples/make_loans.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import shapwise

HERE = Path(__file__).parent
PURPOSE_RISK = {"business": 0.9, "car": -0.2, "debt": 0.5, "education": 0.0, "home": -0.7}


def make_loans(count: int, random: np.random.Generator) -> pd.DataFrame:
    income = random.lognormal(10.8, 0.45, count).round(-2)
    amount = (random.lognormal(9.3, 0.6, count) + 0.05 * income).round(-2)
    credit_score = random.normal(680, 65, count).clip(300, 850).round()
    years_employed = random.gamma(2, 3.5, count).round()
    late_payments = random.poisson(np.exp((620 - credit_score) / 120))
    purpose = random.choice(list(PURPOSE_RISK), count)

    log_odds = (
        -2.3
        + 3.0 * amount / income
        + (680 - credit_score) / 55
        + 0.45 * late_payments
        - 0.07 * years_employed
        + np.array([PURPOSE_RISK[name] for name in purpose])
        + 1.0 * ((purpose == "business") & (years_employed < 3))
    )
    defaulted = random.random(count) < 1 / (1 + np.exp(-log_odds))
    return pd.DataFrame(
        {
            "id": [f"L{number:04}" for number in range(1, count + 1)],
            "income": np.where(random.random(count) < 0.06, np.nan, income),
            "amount": amount,
            "credit_score": credit_score,
            "years_employed": np.where(random.random(count) < 0.1, np.nan, years_employed),
            "late_payments": late_payments,
            "purpose": pd.Categorical(purpose, categories=list(PURPOSE_RISK)),
            "defaulted": defaulted.astype(int),
        }
    )


def main() -> None:
    random = np.random.default_rng(0)
    past = make_loans(4000, random)
    rows, defaulted = past.drop(columns=["id", "defaulted"]), past["defaulted"]

    boosted = XGBClassifier(
        n_estimators=40, max_depth=3, learning_rate=0.15, enable_categorical=True
    )
    boosted.fit(rows, defaulted).save_model(HERE / "loans-xgboost.json")

    forest = RandomForestClassifier(
        n_estimators=100, max_leaf_nodes=16, categorical_features=["purpose"], random_state=0
    )
    forest.fit(rows, defaulted)
    shapwise.save_model(forest, HERE / "loans-forest.safetensors")

    make_loans(200, random).to_csv(HERE / "loans.csv", index=False, float_format="%.0f")


if __name__ == "__main__":
    main()
