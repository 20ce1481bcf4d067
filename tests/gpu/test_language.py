"""The scorer of language models against plain forward passes."""

import itertools

import numpy as np
import pytest
import torch
import transformers as hf

from bench.random_models import FLAN_T5, SMOLLM, pair_tokenizer, random_model
from shapwise._text.language import LanguageScorer, is_language_model
from tests.peers.tiny_texts import tiny_model, tiny_tokenizer

SOURCES = ["The baker keeps owls. ", "A smith has bees. ", "Rain fell all day. ", "Zoë left. "]
QUERY, RESPONSE = "What does the baker keep?", "The baker keeps owls. No bees."
MESSAGES = [
    "".join(itertools.compress(SOURCES, kept)) + QUERY
    for kept in np.random.default_rng(0).integers(0, 2, (14, 4))
]
TEXT = " ".join([*SOURCES, QUERY, RESPONSE, "the plot is fun not new [INST] [/INST]"])
TOKENIZER = pair_tokenizer(TEXT)

TINY = {"vocab_size": 400, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TINY |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LLAMA = {"intermediate_size": 32, "num_key_value_heads": 2}
LLAMA_4 = {"no_rope_layers": [1, 0], "intermediate_size_mlp": 8, "num_local_experts": 2}
FACTORS = {"short_factor": [1.0] * 4, "long_factor": [3.0] * 4, "rope_type": "longrope"}
BART = {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 8}

# Each with whether it can share prefixes. Windows end amid the messages' lengths.
FAMILIES = {
    "llama": (True, LLAMA),
    "qwen3": (True, LLAMA | {"head_dim": 8}),
    "gpt2": (True, {"n_positions": 64}),
    "gpt_neox": (True, {"intermediate_size": 32}),
    "mistral": (True, LLAMA | {"sliding_window": 34}),
    "gemma2": (True, LLAMA | {"head_dim": 8, "sliding_window": 34, "final_logit_softcapping": 2.0}),
    "phi3": (True, LLAMA | {"rope_parameters": FACTORS, "original_max_position_embeddings": 34}),
    "mixtral": (True, LLAMA | {"num_local_experts": 3}),
    "llama4_text": (False, LLAMA | {"head_dim": 8, "floor_scale": 34} | LLAMA_4),
    "bloom": (False, {}),
    "gpt_neo": (False, {"attention_types": [[["global", "local"], 1]], "window_size": 20}),
    "mamba": (False, {}),
    "lfm2": (False, LLAMA | {"layer_types": ["conv", "full_attention"]}),
    "t5": (False, {"d_ff": 32, "d_kv": 8, "num_decoder_layers": 2, "decoder_start_token_id": 0}),
    "bart": (False, BART | {"decoder_ffn_dim": 8}),
}


def tiny(kind, where, dtype=torch.float32, **settings):
    auto = hf.AutoModelForSeq2SeqLM if kind in ("t5", "bart") else hf.AutoModelForCausalLM
    model = random_model(auto, where, dtype, model_type=kind, **TINY | FAMILIES[kind][1] | settings)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def prompt_of(message, tokenizer=TOKENIZER):
    chat = [{"role": "user", "content": message}]
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]


def plain_logits(model, prompt, response):
    """For each token of the response, and for the one after it."""
    with torch.no_grad(), torch.device(model.device):
        if not model.config.is_encoder_decoder:
            return model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 :]
        read = torch.tensor([[model.config.decoder_start_token_id, *response]])
        return model(torch.tensor([prompt]), decoder_input_ids=read).logits[0]


def plain_scores(model, messages):
    ids = TOKENIZER(RESPONSE).input_ids
    logits = torch.stack([plain_logits(model, prompt_of(m), ids[:-1]) for m in messages])
    return logits.cpu().double().log_softmax(-1)[:, range(len(ids)), ids].numpy()


def watch(module):
    """The shape of each input that the module gets from now on."""
    shapes = []
    module.register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape))
    return shapes


@pytest.mark.parametrize("kind", FAMILIES)
def test_scores_equal_a_plain_forward_pass(kind, where):
    model = tiny(kind, where)
    expected = plain_scores(model, MESSAGES)
    scorer = LanguageScorer(model.train(), TOKENIZER)
    assert is_language_model(model)
    assert scorer._forcing.shares_prefixes == FAMILIES[kind][0]
    assert scorer._forcing.batches.room > 0
    assert np.ptp(expected, axis=0).max() > 0.01
    for room in (4096, 90, 1):
        scorer._forcing.batches.room = room
        np.testing.assert_allclose(scorer(MESSAGES, RESPONSE), expected, rtol=0, atol=1e-4)
    assert model.training


@pytest.mark.parametrize(
    ("auto", "shape"), [(hf.AutoModelForCausalLM, SMOLLM), (hf.AutoModelForSeq2SeqLM, FLAN_T5)]
)
def test_models_of_real_shapes(auto, shape, where):
    model = random_model(auto, where, **shape)
    scores = LanguageScorer(model, TOKENIZER)(MESSAGES[:3], RESPONSE)
    np.testing.assert_allclose(scores, plain_scores(model, MESSAGES[:3]), rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_model_keeps_its_dtype(kind, dtype, where):
    model = tiny(kind, where, dtype)
    scorer, expected = LanguageScorer(model, TOKENIZER), plain_scores(model, MESSAGES)
    assert scorer._forcing.shares_prefixes == FAMILIES[kind][0]
    np.testing.assert_allclose(scorer(MESSAGES, RESPONSE), expected, 4 * torch.finfo(dtype).eps)
    assert model.dtype == dtype


@pytest.mark.parametrize("room", [4096, 40])
def test_each_prefix_is_computed_once_and_logits_only_for_the_response(room, where):
    model, messages, ids = tiny("llama", where), set(MESSAGES), TOKENIZER(RESPONSE).input_ids
    scorer = LanguageScorer(model, TOKENIZER)
    scorer._forcing.batches.room = room
    read, projected = watch(model.get_input_embeddings()), watch(model.lm_head)
    scorer(list(messages), RESPONSE)
    whole = [(*prompt_of(message), *ids[:-1]) for message in messages]
    nodes = {tokens[: end + 1] for tokens in whole for end in range(len(tokens))}
    assert sum(shape.numel() for shape in read) == len(nodes)
    assert sum(shape[:2].numel() for shape in projected) == len(messages) * len(ids)


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
def test_batches_halve_until_they_fit(kind, where):
    model, failures, most = tiny(kind, where), [], 60
    scorer, expected = LanguageScorer(model, TOKENIZER), plain_scores(model, MESSAGES)

    def run_out(_, __, logits):  # late, when the cache has been written
        if logits.shape[:2].numel() > most:
            failures.append(logits.shape)
            raise torch.OutOfMemoryError("no room")

    model.lm_head.register_forward_hook(run_out)
    np.testing.assert_allclose(scorer(MESSAGES, RESPONSE), expected, rtol=0, atol=1e-4)
    assert 0 < len(failures) < 5
    most = 1
    with pytest.raises(torch.OutOfMemoryError):
        scorer(MESSAGES, RESPONSE)


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_generation_is_greedy_whatever_the_checkpoint_prefers(kind, where):
    model, made = tiny(kind, where, vocab_size=len(TOKENIZER)), []
    model.generation_config.update(do_sample=True, num_beams=2, repetition_penalty=9.0)
    while len(made) < 12 and TOKENIZER.eos_token_id not in made:
        made.append(int(plain_logits(model, prompt_of(QUERY), made)[-1].argmax()))
    response = LanguageScorer(model, TOKENIZER).generate(QUERY, 12)
    assert response == TOKENIZER.decode(made, skip_special_tokens=True) != ""


def test_a_context_past_the_limit_is_refused(where):
    size = len(prompt_of(QUERY)) + len(TOKENIZER(RESPONSE).input_ids)
    scorer = LanguageScorer(tiny("gpt2", where, n_positions=size), TOKENIZER)
    assert np.isfinite(scorer([QUERY], RESPONSE)).all()
    assert scorer.generate(QUERY)
    with pytest.raises(ValueError, match=f"have {size + 1} tokens, .* at most {size};"):
        scorer([QUERY, QUERY + "."], RESPONSE)
    with pytest.raises(ValueError, match=f"at most {size};"):
        scorer.generate(QUERY * 5)

    tokenizer = pair_tokenizer(TEXT, None)
    tokenizer.model_max_length = 10
    tokenizer.backend_tokenizer.enable_truncation(10)
    with pytest.raises(ValueError, match=r"the prompt has \d+ tokens, .* at most 10;"):
        LanguageScorer(tiny("t5", where), tokenizer)([QUERY * 3], "owls")


@pytest.mark.parametrize("gap", ["", " "])
def test_a_response_has_the_tokens_that_it_has_in_the_chat(gap, where):
    template = "[INST] {{ messages[0].content }}</s>\n{% for m in messages[1:] %}GAP{{ m.content }}"
    template = template.replace("GAP", gap) + "{% endfor %}"
    model, tokenizer = tiny("llama", where), pair_tokenizer(TEXT, spaces=True)
    scorer = LanguageScorer(model, tokenizer, chat_template=template)
    prompt = tokenizer(f"[INST] {QUERY}</s>\n").input_ids
    ids = tokenizer(f"[INST] {QUERY}</s>\n{gap}Zoë keeps owls").input_ids[len(prompt) :]
    expected = plain_logits(model, prompt, ids).log_softmax(-1)[range(len(ids)), ids].cpu()
    np.testing.assert_allclose(scorer([QUERY], "Zoë keeps owls")[0], expected, rtol=0, atol=1e-4)
    assert "".join("Zoë keeps owls"[a:b] for a, b in scorer.spans("Zoë keeps owls")) == (
        "Zoë keeps owls"
    )


def test_bad_input_is_named(where):
    model = tiny("llama", where)
    with pytest.raises(ValueError, match="leaves out the message"):
        LanguageScorer(model, TOKENIZER, chat_template="Question: {message}")
    with pytest.raises(ValueError, match="the response has no tokens"):
        LanguageScorer(model, TOKENIZER).check(QUERY, "")
    with pytest.raises(ValueError, match="does not know the token"):
        LanguageScorer(tiny("llama", where, vocab_size=9), TOKENIZER)
    with pytest.raises(ValueError, match="reads later tokens"):
        LanguageScorer(tiny_model(auto=hf.AutoModelForCausalLM).to(where), tiny_tokenizer())
    assert not is_language_model(model.model)
    assert np.isfinite(
        LanguageScorer(model, pair_tokenizer(TEXT, None))(["", QUERY], " owls")
    ).all()
