"""Models with random weights and their tokenizers, on the best device. They need no download."""

from typing import Any

import tokenizers
import torch
import transformers as hf

CHAT = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)

# As in the config.json of distilbert-base-uncased, SmolLM2-135M-Instruct and flan-t5-small.
DISTILBERT: dict[str, Any] = {"model_type": "distilbert"}
SMOLLM: dict[str, Any] = {
    "model_type": "llama",
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
FLAN_T5: dict[str, Any] = {
    "model_type": "t5",
    "d_ff": 1024,
    "num_layers": 8,
    "num_heads": 6,
    "feed_forward_proj": "gated-gelu",
    "decoder_start_token_id": 0,
}


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def describe(device: torch.device) -> str:
    if device.type == "cpu":
        return "the CPU, as PyTorch finds no GPU"
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def random_model(auto: Any, device: torch.device, dtype: Any = torch.float32, **config: Any) -> Any:
    torch.manual_seed(0)
    return auto.from_config(hf.AutoConfig.for_model(**config), dtype=dtype).to(device).eval()


def word_tokenizer(text: str) -> Any:
    """BERT's, with a token for each word of the text."""
    found = tokenizers.pre_tokenizers.BertPreTokenizer().pre_tokenize_str(text.lower())
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({word for word, _ in found})]
    return hf.BertTokenizer({piece: i for i, piece in enumerate(pieces)})


def pair_tokenizer(text: str, chat_template: str | None = CHAT, *, spaces: bool = False) -> Any:
    """Byte pairs learnt from the text: over bytes, or with SentencePiece's `spaces`."""
    kind = tokenizers.SentencePieceBPETokenizer if spaces else tokenizers.ByteLevelBPETokenizer
    learner, special = kind(), ["<pad>", "<s>", "</s>", "<unk>"]
    learner.train_from_iterator(
        [text, "user\nassistant\n"], min_frequency=1, special_tokens=special, show_progress=False
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(learner.to_str()),
        chat_template=chat_template,
        **dict(zip(("pad_token", "bos_token", "eos_token", "unk_token"), special, strict=True)),
    )
