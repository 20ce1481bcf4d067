"""Integrated gradients, by Captum."""

from pathlib import Path
from typing import Any

import torch
import transformers
from captum import attr

from reproduce.texts.data import Text
from reproduce.texts.lines import Line, line_of, sum_by_word

STEPS = 50  # Captum's default


class IntegratedGradients:
    """Of the predicted class's probability, from the padding token's embedding to each token's."""

    def __init__(self, folder: Path, threads: int) -> None:
        torch.set_num_threads(threads)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        kind = transformers.AutoModelForSequenceClassification
        self.model = kind.from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(False)

    def __call__(self, text: Text) -> Line:
        encoded = self.tokenizer(*text.sides, return_offsets_mapping=True, return_tensors="pt")
        offsets, sides = encoded.pop("offset_mapping")[0].tolist(), encoded.sequence_ids()
        embed = self.model.get_input_embeddings()
        ids = encoded.pop("input_ids")
        blank = ids.where(torch.tensor([s is None for s in sides]), self.tokenizer.pad_token_id)

        def probabilities(embedded: torch.Tensor) -> Any:
            rest = {name: row.expand(len(embedded), -1) for name, row in encoded.items()}
            return self.model(inputs_embeds=embedded, **rest).logits.softmax(-1)

        best = int(probabilities(embed(ids)).argmax())
        found = attr.IntegratedGradients(probabilities).attribute(
            embed(ids), embed(blank), target=best, n_steps=STEPS
        )
        shifts = [len(text.sides[0]) + 1 if side else 0 for side in sides]
        places = [(a + shift, b + shift) for (a, b), shift in zip(offsets, shifts, strict=True)]
        scores = sum_by_word(" ".join(text.sides), places, found[0].sum(-1).tolist(), " ")
        return line_of(text, scores, self.model.config.id2label[best])
