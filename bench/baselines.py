"""The random baseline, against Algorithm 1 of "Suboptimal Shapley Value Explanations" as written
(two calls for each word and draw), batched on ONNX Runtime; and what reweighting adds."""

import numpy as np
from tokenizers import BertWordPieceTokenizer

import shapwise
from bench.harness import Bench, checkpoint, stopwatch
from bench.onnx_peer import OnnxClassifier, fastest_classifier
from bench.texts import CORPUS, MODEL, SENTENCE, load_tokenizer

SAMPLES = 32
PEER_SAMPLES = 8  # its time is proportional to m, so it is timed on a quarter of the draws

Words = list[list[int]]  # each word's token ids


def split(tokenizer: BertWordPieceTokenizer, text: str) -> Words:
    encoded = tokenizer.encode(text, add_special_tokens=False)
    words: dict[int, list[int]] = {}
    for word, token in zip(encoded.word_ids, encoded.ids, strict=True):
        words.setdefault(word, []).append(token)
    return list(words.values())


def join_donors(texts: list[Words], length: int) -> list[Words]:
    """Few texts are long enough, so each runs on into the next ones, as ours do."""
    turns = (texts[first:] + texts[:first] for first in range(len(texts)))
    return [[word for text in turn for word in text][:length] for turn in turns]


def algorithm_1(
    classifier: OnnxClassifier, frame: tuple[int, int], words: Words, donors: list[Words]
) -> np.ndarray:
    random, n = np.random.default_rng(0), len(words)
    sequences = []
    for i in np.repeat(range(n), PEER_SAMPLES):
        turn, donor = random.permutation(n), donors[random.integers(len(donors))]
        for kept in (turn <= turn[i], turn < turn[i]):
            tokens = [t for j in range(n) for t in (words if kept[j] else donor)[j]]
            sequences.append([frame[0], *tokens, frame[1]])

    # Sorted by length, so that each batch has the least padding.
    order = np.argsort([len(sequence) for sequence in sequences])
    logits = np.empty((len(order), 2))
    for batch in np.split(order, range(classifier.batch_size, len(order), classifier.batch_size)):
        width = len(sequences[batch[-1]])
        ids = np.array([sequences[k] + [0] * (width - len(sequences[k])) for k in batch])
        logits[batch] = classifier(ids, (ids != 0).astype(np.int64))
    scores = (1 / (1 + np.exp(logits[:, 1] - logits[:, 0]))).reshape(n, PEER_SAMPLES, 2)
    values: np.ndarray = (scores[..., 0] - scores[..., 1]).mean(axis=1)
    return values


def run(bench: Bench) -> None:
    tokenizer = load_tokenizer()
    ids, words = tokenizer.encode(SENTENCE).ids, split(tokenizer, SENTENCE)
    texts = [split(tokenizer, line) for line in CORPUS.read_text().splitlines()]
    donors = join_donors(texts, len(words))
    peer = fastest_classifier(bench, checkpoint(MODEL), np.array(ids), "f32")

    def seconds(reweight: str) -> float:
        """With a new explainer, since an old one would remember the stand-ins' entropies."""
        explainer = shapwise.Explainer(
            MODEL,
            baseline="random",
            corpus=CORPUS,
            samples=SAMPLES,
            reweight=reweight,
            precision="f32",
            threads=bench.threads,
        )
        return stopwatch(lambda: explainer(SENTENCE))()

    ours, with_entropy, theirs = bench.race_reported(
        lambda: seconds("none"),
        lambda: seconds("entropy"),
        stopwatch(lambda: algorithm_1(peer, (ids[0], ids[-1]), words, donors)),
    )
    work = f"The random baseline, {len(words)} words, m = {SAMPLES}"
    whole = theirs.scaled(SAMPLES / PEER_SAMPLES)
    bench.speedup(
        work, ours, f"Algorithm 1 on {peer}, timed at m = {PEER_SAMPLES}", whole, target=2
    )
    added = 100 * (with_entropy.median / ours.median - 1)
    bench.at_most("The time that reweighting adds", added, 10, "%")
