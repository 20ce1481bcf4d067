"""Each task's scores by transformers alone, for a game of two players under each baseline."""

from functools import cached_property

import numpy as np
import torch
import transformers as hf

BASELINES = ("pad", "delete", "mask", "random", "conditional")
DONOR = "one quiet and heartwarming portrait of one stubborn father who loves the sea"


class Peer:
    """The players stand in the row's last text."""

    auto = hf.AutoModelForSequenceClassification

    def __init__(self, folder, row, options, players, language_model=None):
        self.row, self.options, self.players = row, options, players
        self.texts = [row[key] for key in ("text", "text_pair") if key in row]
        self.side = len(self.texts) - 1
        self.tokenizer = hf.AutoTokenizer.from_pretrained(folder)
        self.model = self.auto.from_pretrained(folder, dtype=torch.float32)
        self._language_folder = language_model

    @cached_property
    def language_model(self):
        return hf.AutoModelForMaskedLM.from_pretrained(self._language_folder, dtype=torch.float32)

    def tokens_of(self, encoded, phrases, text):
        spans = [(text.index(phrase), text.index(phrase) + len(phrase)) for phrase in phrases]
        found = encoded.encodings[0]
        return torch.tensor(
            [
                side == self.side and any(start < b and end > a for a, b in spans)
                for side, (start, end) in zip(found.sequence_ids, found.offsets, strict=True)
            ]
        )

    def fills(self, absent):
        """The language model's likeliest ids, given the row's own texts."""
        inputs = self.tokenizer(*self.texts, return_tensors="pt")
        masked = self.tokens_of(inputs, absent, self.texts[-1])
        inputs["input_ids"][0, masked] = self.tokenizer.mask_token_id
        if not getattr(self.model.config, "type_vocab_size", 0):  # it reads as the model does
            inputs.pop("token_type_ids", None)
        logits = self.language_model(**inputs).logits[0, masked]
        logits[:, self.tokenizer.all_special_ids] = -torch.inf
        return logits.argmax(1)

    def run(self, baseline, absent, *more):
        """The model's output, and for the tokens that it attends to, what each is."""
        text = self.texts[-1]
        if baseline == "random":
            gone, donor = " ".join(absent).split(), DONOR.split()
            text = " ".join(donor[i] if w in gone else w for i, w in enumerate(text.split()))
            absent = []
        encoded = self.tokenizer(*self.texts[:-1], text, *more, return_tensors="pt")
        hidden, inputs = self.tokens_of(encoded, absent, text), dict(encoded)
        in_span = self.tokens_of(encoded, [self.row["span"]] if "span" in self.row else [], text)
        in_text = self.tokens_of(encoded, [text], text)
        if baseline == "pad":
            inputs["attention_mask"] = (~hidden).long()[None]
            in_text &= ~hidden
        elif baseline == "delete":
            inputs = {name: cells[:, ~hidden] for name, cells in inputs.items()}
            in_span, in_text = in_span[~hidden], in_text[~hidden]
        elif absent:
            fills = self.tokenizer.mask_token_id if baseline == "mask" else self.fills(absent)
            inputs["input_ids"][0, hidden] = fills
        return self.model(**inputs), in_span, in_text

    def game(self, baseline):
        """[outputs, coalitions]: none, the first player, the second, both."""
        absences = [self.players, self.players[1:], self.players[:1], []]
        with torch.no_grad():
            return np.transpose([self.score(baseline, gone).double().numpy() for gone in absences])


class Reranker(Peer):
    def score(self, baseline, absent):
        logits = self.run(baseline, absent)[0].logits[0]
        return logits if self.options.get("activation") == "none" else logits.sigmoid()


class ZeroShot(Peer):
    def score(self, baseline, absent):
        hypotheses = [f"This example is {label}." for label in self.options["label"]]
        logits = torch.cat([self.run(baseline, absent, one)[0].logits for one in hypotheses])
        labels = {name.lower(): k for name, k in self.model.config.label2id.items()}
        if self.options.get("multi_label"):
            return logits[:, [labels["contradiction"], labels["entailment"]]].softmax(1)[:, 1]
        return logits[:, labels["entailment"]].softmax(0)


class Entities(Peer):
    auto = hf.AutoModelForTokenClassification

    def chances(self, baseline, absent):
        output, in_span, _ = self.run(baseline, absent)
        return output.logits[0, in_span].softmax(1)

    @cached_property
    def tags(self):
        """For each label, the likeliest of its tags at each token of the whole text's span."""
        names = [name.split("-")[-1] for _, name in sorted(self.model.config.id2label.items())]
        whole = self.chances("pad", [])
        masks = (torch.tensor([name == label for name in names]) for label in dict.fromkeys(names))
        return [(whole * mask).argmax(1, keepdim=True) for mask in masks]

    def score(self, baseline, absent):
        chances = self.chances(baseline, absent)
        return torch.stack([chances.gather(1, tags).mean() for tags in self.tags])


class Answers(Peer):
    auto = hf.AutoModelForQuestionAnswering

    def score(self, baseline, absent):
        output, in_span, rivals = self.run(baseline, absent)
        rivals[0] = True
        first, last = in_span.nonzero()[[0, -1], 0]
        starts, ends = (
            logits[0].masked_fill(~rivals, -torch.inf).softmax(0) for logits in output[:2]
        )
        return (starts[first] * ends[last])[None]


PEERS = {"reranking": Reranker, "zero-shot": ZeroShot, "entities": Entities, "answers": Answers}
