"""Why the paper's preset misses the authors' errors: too little training, or dead units?"""

from dataclasses import dataclass

from reproduce.figures import mean_of
from reproduce.study import Lab, Summary
from reproduce.tables.accuracy import PAPER_ROWS_A_SECOND, row_scores
from reproduce.tables.networks import Networks
from reproduce.tables.routes import Training, Workshop, as_route


@dataclass(frozen=True)
class Shortfall:
    trainings: tuple[Training, ...]
    rows: int = 100  # that each explains: the same as in `Accuracy`
    name: str = "shortfall"

    def estimate(self, lab: Lab) -> dict[object, float]:
        return {
            each: len(Workshop(lab, each.table).rows_for(each)) / PAPER_ROWS_A_SECOND
            for each in self.trainings
        }

    def _judge(self, lab: Lab, training: Training) -> Summary:
        shop = Workshop(lab, training.table)
        explainer, rows = shop.explainer(training), shop.split.train[: self.rows]
        scores = row_scores(as_route(explainer)(rows), shop.truth(training)(rows))
        report = explainer.info["training"]
        return {name: mean_of(values) for name, values in scores.items()} | {
            "table": training.table,
            "most_epochs": training.epochs,
            "training_rows": report["training_rows"],
            "epochs": report["explainer_epochs"],
            "live_units": Networks(shop.train(training)).live_units(shop.split.train.to_numpy()),
        }

    def run(self, lab: Lab) -> Summary:
        return {"trainings": [self._judge(lab, each) for each in self.trainings]}
