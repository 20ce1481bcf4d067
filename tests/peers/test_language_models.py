"""Published language models, against transformers' own loss and generation."""

import numpy as np
import pytest
import torch
import transformers as hf

from shapwise._text.language import LanguageScorer
from tests.gpu.test_language import MESSAGES

MODELS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": hf.AutoModelForCausalLM,
    "google/flan-t5-small": hf.AutoModelForSeq2SeqLM,
}


def inputs_of(tokenizer, message):
    if not tokenizer.chat_template:
        return tokenizer(message, return_tensors="pt").input_ids
    chat = [{"role": "user", "content": message}]
    return torch.tensor([tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids])


@pytest.mark.parametrize("name", MODELS)
def test_the_response_and_its_scores(name):
    model = MODELS[name].from_pretrained(name, dtype=torch.float32)
    tokenizer, encodes = hf.AutoTokenizer.from_pretrained(name), model.config.is_encoder_decoder
    scorer, messages = LanguageScorer(model, tokenizer), MESSAGES[:6]
    assert scorer._forcing.shares_prefixes != encodes

    prompt = inputs_of(tokenizer, messages[0])
    made = model.generate(prompt, max_new_tokens=8, do_sample=False)[0]
    response = tokenizer.decode(made[0 if encodes else prompt.shape[1] :], skip_special_tokens=True)
    assert scorer.generate(messages[0], 8) == response

    ids = tokenizer(response, add_special_tokens=False, return_tensors="pt").input_ids
    for message, scores in zip(messages, scorer(messages, response), strict=True):
        prompt = inputs_of(tokenizer, message)
        with torch.no_grad():
            if encodes:
                logits = model(prompt, labels=ids).logits[0]
            else:
                logits = model(torch.cat([prompt, ids], 1)).logits[0, prompt.shape[1] - 1 : -1]
        losses = torch.nn.functional.cross_entropy(logits, ids[0], reduction="none")
        np.testing.assert_allclose(scores, -losses, rtol=0, atol=1e-4)
