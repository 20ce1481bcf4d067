"""Fine-tuning with transformers, by the paper's Appendix F."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

from reproduce.texts.data import SEED, Text

WEIGHT_DECAY = 0.001
BATCHES_A_BUCKET = 50

Plan = list[list[list[int]]]  # the texts of each batch, in each epoch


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


def _save(model: Any, optimizer: Any, epochs_done: int, path: Path) -> None:
    tensors = {"epochs": torch.tensor(epochs_done)}
    for name, parameter in model.named_parameters():
        parts = {"value": parameter.data, **optimizer.state.get(parameter, {})}
        tensors |= {f"{name}/{part}": tensor for part, tensor in parts.items()}
    save_file(tensors, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def _restore(model: Any, optimizer: Any, path: Path) -> int:
    """Returns the epochs done."""
    tensors, parameters = load_file(path, device=str(model.device)), dict(model.named_parameters())
    epochs_done = int(tensors.pop("epochs"))
    for key, tensor in tensors.items():
        name, part = key.split("/")
        if part == "value":
            parameters[name].data.copy_(tensor)
        else:
            optimizer.state[parameters[name]][part] = tensor.clone()
    return epochs_done


def _fit(
    model: Any, plan: Plan, collate: Callable[[list[int]], Any], rate: float, progress: Path
) -> None:
    """Keeps each epoch's state in `progress`, and goes on from there."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    mixed = _multiplies_bf16(device)
    model.to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
    steps = len(plan) * len(plan[0])
    for epoch in range(_restore(model, optimizer, progress) if progress.exists() else 0, len(plan)):
        transformers.set_seed(SEED + epoch)
        for step, batch in enumerate(map(collate, plan[epoch]), epoch * len(plan[0])):
            optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
            with torch.autocast(device, torch.bfloat16, enabled=mixed):
                loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if (step + 1) % 50 == 0:
                print(f"  step {step + 1} of {steps}: loss {loss.item():.3f}", flush=True)
        _save(model, optimizer, epoch + 1, progress)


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
    plan = [bucketed(lengths, batch_size, chance) for _ in range(epochs)]
    progress = output / "progress.safetensors"
    _fit(model, plan, lambda batch: collate([examples[i] for i in batch]), rate, progress)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
    progress.unlink()
