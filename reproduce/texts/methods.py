"""The ways of ranking a text's words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from reproduce.study import Lab
from reproduce.texts.data import Text, read_split
from reproduce.texts.lines import Line, line_of
from reproduce.texts.models import RATES, Model, Tuned, guess_tokens, open_model

DONORS = 5000  # training texts
DEFAULT_CALLS = 24  # at most, for each word; the next two serve only the estimates
SHAP_CALLS = 500
GRADIENT_PASSES = 2 * 50

# One run of a method gives a line for each name: the reweighting's also holds the plain values.
Ranker = Callable[[Text], dict[str, Line]]


def donors(lab: Lab, task: str) -> list[dict[str, Any]]:
    return [text.row for text in read_split(lab, task, "train")[:DONORS]]


@dataclass(frozen=True)
class Subject:
    """What is explained, and with how many samples in all."""

    task: str
    model: Model
    runs: int
    samples: int  # in each run
    in_domain_epochs: int = 1

    @property
    def in_domain(self) -> Tuned:
        """The model's language model, trained further on the task's texts."""
        base = self.model.network.language_model
        return Tuned(base, self.task, self.in_domain_epochs, 32, 5e-5, masked=True)


@dataclass(frozen=True)
class Shapley:
    options: Mapping[str, Any] = field(default_factory=dict)
    in_domain: bool = False

    @property
    def _by_entropy(self) -> bool:
        return self.options.get("reweight") == "entropy"

    def runs(self, subject: Subject) -> int:
        """The mean of the runs' scores is the score of all their walks together."""
        return subject.runs if self._by_entropy else 1

    def seconds(self, lab: Lab, subject: Subject, text: Text) -> float:
        network, baseline = subject.model.network, self.options["baseline"]
        cost = network.token_cost * (1 - 1 / network.layers)
        if baseline in ("pad", "delete"):
            cost *= 0.6
        if baseline == "conditional":
            cost += 1.15 * network.language_model.token_cost
        if self.options.get("reweight") == "greedy":
            cost *= 1.6
        draws = subject.runs * subject.samples if "reweight" in self.options else DEFAULT_CALLS
        calls = draws * len(text.words)
        return (
            calls * guess_tokens(text) * cost / RATES[self.options.get("precision", lab.precision)]
        )

    def open(self, lab: Lab, subject: Subject, name: str, run: int) -> Ranker:
        options = {"precision": lab.precision, "seed": run, **self.options}
        if "reweight" in options:
            options["samples"] = subject.runs * subject.samples // self.runs(subject)
        if options["baseline"] == "random":
            options["corpus"] = donors(lab, subject.task)
        if options["baseline"] == "conditional":
            filler = subject.in_domain if self.in_domain else subject.model.network.language_model
            options["language_model"] = filler.folder(lab)
        explainer = open_model(lab, subject.model.folder(lab), **options)
        members = {name: "plain", f"{name}-uw": "value"} if self._by_entropy else {name: "value"}

        def rank(text: Text) -> dict[str, Line]:
            found = explainer(text.row).lines[0]
            words = {"words": [feature["name"] for feature in found["features"]]}
            return {
                key: line_of(text, (f[member] for f in found["features"]), found["output"]) | words
                for key, member in members.items()
            }

        return rank


class Peer:
    """Another library's method. It is imported only when it is needed, which is slow."""

    in_domain = False

    def runs(self, subject: Subject) -> int:
        return 1


class Shap(Peer):
    def seconds(self, lab: Lab, subject: Subject, text: Text) -> float:
        tokens = guess_tokens(text)
        cost = min(SHAP_CALLS, 2 * tokens**2) * tokens * subject.model.network.token_cost
        return cost / RATES["f32"]

    def open(self, lab: Lab, subject: Subject, name: str, run: int) -> Ranker:
        from reproduce.texts.shap_default import ShapDefault

        folder = subject.model.folder(lab)
        explain = ShapDefault(folder, open_model(lab, folder))
        return lambda text: {name: explain(text)}


class Gradients(Peer):
    def seconds(self, lab: Lab, subject: Subject, text: Text) -> float:
        cost = GRADIENT_PASSES * guess_tokens(text) * subject.model.network.token_cost
        return cost / RATES["torch"]

    def open(self, lab: Lab, subject: Subject, name: str, run: int) -> Ranker:
        from reproduce.texts.gradients import IntegratedGradients

        explain = IntegratedGradients(subject.model.folder(lab), lab.threads)
        return lambda text: {name: explain(text)}


_RANDOM = {"baseline": "random", "reweight": "entropy"}
_CONDITIONAL = {"baseline": "conditional", "reweight": "entropy"}

METHODS: dict[str, Shapley | Shap | Gradients] = {
    "random": Shapley(_RANDOM),
    "conditional": Shapley(_CONDITIONAL),
    "in-domain": Shapley(_CONDITIONAL, in_domain=True),
    "greedy": Shapley({"baseline": "random", "reweight": "greedy"}),
    "default": Shapley({"baseline": "pad", "precision": "auto"}),
    "pad": Shapley({"baseline": "pad"}),
    "delete": Shapley({"baseline": "delete"}),
    "mask": Shapley({"baseline": "mask"}),
    "pad-log-odds": Shapley({"baseline": "pad", "scale": "log-odds"}),
    "mask-log-odds": Shapley({"baseline": "mask", "scale": "log-odds"}),
    "random-24": Shapley({"baseline": "random", "samples": DEFAULT_CALLS}),
    "pad-f32": Shapley({"baseline": "pad", "precision": "f32"}),
    "random-f32": Shapley(_RANDOM | {"precision": "f32"}),
    "shap": Shap(),
    "gradients": Gradients(),
}
