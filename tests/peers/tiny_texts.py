"""Tiny random text models, and what transformers makes of a row."""

import torch
import transformers as hf

PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] the plot film is was great dull fun not but . , ##s The é"
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENDS = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
DISENTANGLED = {"relative_attention": True, "position_biased_input": False}
DISENTANGLED |= {"pos_att_type": ["p2c", "c2p"], "position_buckets": 8}
ARCHITECTURES = {
    "bert": {},
    "roberta": {"type_vocab_size": 2},
    "distilbert": {"hidden_dim": 32},
    "electra": {"embedding_size": 8},
    "albert": {"embedding_size": 16},
    "convbert": {"embedding_size": 16},
    "fnet": {},
    "mpnet": {},
    "nystromformer": {},
    "deberta-v2": DISENTANGLED,
    "modernbert": ENDS | {"local_attention": 4},
    "gpt2": {"bos_token_id": 2, "eos_token_id": 3},
    "xlnet": {"d_head": 8, "d_inner": 32},
}


def tiny_tokenizer(**settings):
    return hf.BertTokenizer({piece: i for i, piece in enumerate(PIECES.split())}, **settings)


def tiny_model(kind="bert", auto=hf.AutoModelForSequenceClassification, seed=0, **settings):
    torch.manual_seed(seed)
    usual = {"vocab_size": 24, "intermediate_size": 32, "pad_token_id": 0} | ARCHITECTURES[kind]
    model = auto.from_config(hf.AutoConfig.for_model(kind, **SIZES | usual | settings))
    for weight in model.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    return model.eval()


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def logits_of(model, tokenizer, row):
    texts = [row] if isinstance(row, str) else row
    with torch.no_grad():
        inputs = tokenizer(*texts, truncation=True, return_tensors="pt")
        return model(**inputs).logits[0].float().numpy()


def scores_of(pipeline, row):
    row = row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]}
    return [one["score"] for one in sorted(pipeline(row, top_k=None), key=lambda o: o["label"])]
