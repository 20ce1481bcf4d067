"""Fine-tuning with transformers, by the paper's Appendix F."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from reproduce.texts.data import SEED, Text

WEIGHT_DECAY = 0.001
BATCHES_A_BUCKET = 50


def bucketed(lengths: Sequence[int], size: int, chance: random.Random) -> list[list[int]]:
    """An epoch's batches. Each holds texts of about one length, so that little is padding."""
    order = chance.sample(range(len(lengths)), len(lengths))
    batches = []
    for first in range(0, len(order), size * BATCHES_A_BUCKET):
        bucket = sorted(order[first : first + size * BATCHES_A_BUCKET], key=lengths.__getitem__)
        batches += [bucket[i : i + size] for i in range(0, len(bucket), size)]
    chance.shuffle(batches)
    return batches


def _multiplies_bf16(device: str) -> bool:
    """In hardware, where it about halves the time. Emulated, it would be slower than f32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _fit(model: Any, batches: Iterator[Any], steps: int, rate: float) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    mixed = _multiplies_bf16(device)
    model.to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 0, steps)
    for step, batch in enumerate(batches, 1):
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 50 == 0:
            print(f"  step {step} of {steps}: loss {loss.item():.3f}", flush=True)


def fine_tune(
    base: Path,
    texts: Sequence[Text],
    output: Path,
    *,
    masked: bool,
    epochs: int,
    batch_size: int,
    rate: float,
    max_length: int,
    threads: int,
) -> None:
    """Saves a classifier of the texts' labels, or a `masked` language model of the texts."""
    torch.set_num_threads(threads)
    transformers.set_seed(SEED)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(base)
    examples = [dict(tokenizer(*t.sides, truncation=True, max_length=max_length)) for t in texts]
    collate: Any
    if masked:
        model = transformers.AutoModelForMaskedLM.from_pretrained(base, dtype=torch.float32)
        collate = transformers.DataCollatorForLanguageModeling(tokenizer)
    else:
        labels = sorted({text.label for text in texts})
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            base,
            dtype=torch.float32,
            id2label=dict(enumerate(labels)),
            label2id={label: i for i, label in enumerate(labels)},
        )
        collate = transformers.DataCollatorWithPadding(tokenizer)
        for example, text in zip(examples, texts, strict=True):
            example["labels"] = labels.index(text.label)
    lengths, chance = [len(example["input_ids"]) for example in examples], random.Random(SEED)
    plan = [batch for _ in range(epochs) for batch in bucketed(lengths, batch_size, chance)]
    _fit(model, (collate([examples[i] for i in batch]) for batch in plan), len(plan), rate)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
