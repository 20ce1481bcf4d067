"""The paper's studies at each scale, the most important first."""

from dataclasses import replace

from reproduce.texts.comparison import Comparison
from reproduce.texts.entropy import Entropy
from reproduce.texts.example import Example
from reproduce.texts.models import BERT, MINILM, NLI, ROBERTA, SENTIMENT, Checkpoint, Tuned

# Appendix F's epochs and batch sizes, and Table 2's numbers of explained texts.
PAPER = {
    "sst2": (10, 32, 1000),
    "snips": (10, 64, 700),
    "snli": (10, 64, 1000),
    "yelp2": (10, 32, 200),
    "20ng": (20, 64, 300),
}

CHEAP = ("pad", "random")
USUAL = (*CHEAP, "conditional")  # the last two come with and without reweighting
RIVALS = ("greedy", "mask", "shap", "gradients")
CANDIDATES = ("pad", "pad-log-odds", "delete", "mask", "mask-log-odds", "random-24", "shap")


def _tuned(network: Checkpoint, task: str, epochs: int = 1) -> Tuned:
    return Tuned(network, task, epochs, PAPER[task][1])


def _defaults(task: str, model: Checkpoint, split: str) -> Comparison:
    """The test split reports on the choice that the development split made."""
    methods, texts = (CANDIDATES, 30) if split == "dev" else (("default", "shap"), 50)
    removals = ("pad", "delete", "random")
    name, longest = f"defaults-{task}-{split}", {"sst2": 30, "snli": 12}[task]
    return Comparison(name, task, model, methods, texts, longest, split=split, removals=removals)


def _small() -> list[Comparison | Example]:
    """The first seven decide the reweighting's verdict and our defaults."""
    bert = _tuned(BERT, "sst2", epochs=2)
    sst2 = Comparison("sst2-bert", "sst2", bert, CHEAP, 100, longest=30, runs=5)
    ten = replace(sst2, name="ten-epochs", model=_tuned(BERT, "sst2", epochs=10))
    snips = _tuned(BERT, "snips")
    precisions = ("pad", "pad-f32", "random", "random-f32")
    return [
        Comparison("precision", "sst2", SENTIMENT, precisions, split="dev"),
        ten,
        replace(ten, name="ten-epochs-m1000", texts=30, longest=10, runs=10, samples=100),
        sst2,
        _defaults("sst2", SENTIMENT, "dev"),
        _defaults("sst2", SENTIMENT, "test"),
        _defaults("snli", NLI, "dev"),
        Example("example-bert", bert),
        replace(sst2, name="sst2-bert-all", methods=USUAL + RIVALS, longest=10),
        Comparison("sst2-bert-in-domain", "sst2", bert, ("conditional", "in-domain")),
        Comparison(
            "people-sst2", "sst2", bert, USUAL, rated="sst2_rationales", takes_rankings=True
        ),
        Comparison("people-sst2-words", "sst2", bert, CHEAP, rated="sst2_test_word_ratings"),
        Comparison(
            "snips-bert", "snips", snips, USUAL + RIVALS, 100, longest=10, runs=2, samples=50
        ),
        Comparison("snli", "snli", NLI, USUAL),
        Comparison("yelp", "yelp2", SENTIMENT, USUAL),
        Comparison("20ng", "20ng", Tuned(MINILM, "20ng", 1, 32, rate=1e-4), USUAL, longest=30),
        Comparison("sst2-roberta", "sst2", _tuned(ROBERTA, "sst2"), USUAL),
        Comparison("snips-roberta", "snips", _tuned(ROBERTA, "snips"), USUAL),
        Comparison("people-snli", "snli", NLI, CHEAP, rated="esnli_test"),
        Comparison("people-yelp", "yelp2", SENTIMENT, CHEAP, 15, longest=50, rated="yelp_hat"),
    ]


def _at_paper_scale(study: Comparison | Example) -> Comparison | Example:
    if study.name == "precision" or study.name.startswith("ten-epochs"):
        return study
    task = study.task
    epochs, batch_size, texts = PAPER[task]
    network = ROBERTA if study.name.endswith("roberta") else BERT
    model = Tuned(network, task, epochs, batch_size, max_length=512)
    if isinstance(study, Example):
        return replace(study, model=model, runs=100, card_texts=10_000)
    if study.rated:
        study = replace(study, methods=USUAL)
    if study.name in ("snli", "yelp", "20ng") or network is ROBERTA:
        study = replace(study, methods=USUAL + RIVALS)
    if study.name in ("snli", "yelp", "20ng", "snips-bert"):
        study = replace(study, methods=(*study.methods, "in-domain"))
    longest = {"yelp2": None if study.rated else 50, "20ng": 250}.get(task)
    sizes = replace(study, texts=texts, longest=longest, runs=10, samples=100)
    return replace(sizes, model=model, in_domain_epochs=3, card_texts=10_000)


def _at_smoke_scale(study: Comparison | Example) -> Comparison | Example:
    study = replace(study, runs=min(study.runs, 2), samples=2, card_texts=8)
    return study if isinstance(study, Example) else replace(study, texts=3)


def entropy(scale: str) -> Entropy:
    models = ("sst2", SENTIMENT), ("yelp2", SENTIMENT), ("snli", NLI)
    return Entropy("entropy", models, {"smoke": 8, "small": 500, "paper": 4000}[scale])


def studies(scale: str) -> list[Comparison | Example]:
    small = _small()
    if scale == "paper":
        named = {study.name: study for study in small}
        more = [replace(named[name], name=f"{name}-roberta") for name in ("snli", "yelp", "20ng")]
        more.append(_defaults("snli", NLI, "test"))
        return [_at_paper_scale(study) for study in small + more]
    return [_at_smoke_scale(study) if scale == "smoke" else study for study in small]
