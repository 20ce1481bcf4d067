"""A similarity by sentence-transformers alone, for two phrases of a text under each baseline."""

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

# Where a fixture cuts its text, these stand-ins have as many tokens as their players.
DONOR = "the funny dogs of that film about one father who loves the sea"


def _fills(model, language_model, ids, hidden):
    """The language model's likeliest ids for the hidden tokens."""
    network = AutoModelForMaskedLM.from_pretrained(language_model, dtype=torch.float32)
    logits = network(ids.masked_fill(hidden, model.tokenizer.mask_token_id)).logits[0, hidden]
    logits[:, model.tokenizer.all_special_ids] = -torch.inf
    return logits.argmax(1)


@torch.no_grad()
def embed(model, text, prompt, baseline, absent, language_model=None):
    if baseline == "random":
        gone, donor = " ".join(absent).split(), DONOR.split()
        text = " ".join(donor[i] if word in gone else word for i, word in enumerate(text.split()))
        absent = []
    features = dict(model.preprocess([text], prompt=prompt))
    offsets = model.tokenizer(prompt + text, truncation=True, return_offsets_mapping=True)
    starts = [len(prompt) + text.index(phrase) for phrase in absent]
    spans = [(start, start + len(phrase)) for start, phrase in zip(starts, absent, strict=True)]
    # A token that is only the space before a word has no width, and goes with that word.
    hidden = torch.tensor(
        [
            any(start < b and (end > a or start == a > 0) for a, b in spans)
            for start, end in offsets["offset_mapping"]
        ]
    )
    if baseline == "pad":
        features["attention_mask"] = (~hidden).long()[None]
    elif baseline == "delete":
        features = {k: v[:, ~hidden] if torch.is_tensor(v) else v for k, v in features.items()}
    elif baseline == "mask":
        features["input_ids"][0, hidden] = model.tokenizer.mask_token_id
    elif absent:
        ids = features["input_ids"]
        ids[0, hidden] = _fills(model, language_model, ids, hidden)
    return model.eval()(features)["sentence_embedding"][:, : model.truncate_dim]


def game(model, row, prompts, baseline, language_model=None):
    """With the first text held: none of the row's two "words", the first, the second, both."""
    players, held = row["words"], model.encode([row["text"]], prompt=prompts[0])
    embeddings = [
        embed(model, row["text_pair"], prompts[1], baseline, absent, language_model)
        for absent in (players, players[1:], players[:1], [])
    ]
    return model.similarity(held, torch.cat(embeddings))[0].double().numpy()


def coalitions(line):
    """The same four scores, from two players' values and their interaction."""
    base, half = line["base"], line["pairs"][0]["value"] / 2
    return np.array(
        [base, *(base + one["value"] - half for one in line["features"]), line["prediction"]]
    )
