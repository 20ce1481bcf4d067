"""examples/llama_cpp_scorer.py against PyTorch, on a tiny model that is written as GGUF."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest

import shapwise
from shapwise._text.language import LanguageScorer
from tests.gpu.test_language import MESSAGES, QUERY, SOURCES, TOKENIZER, tiny

ROOT = Path(__file__).parents[2]
RESPONSE = "The baker keeps owls. Søren has none."  # a character of two tokens
START = """
import json, sys, llama_cpp, shapwise
from llama_cpp_scorer import scorer
given = json.load(sys.stdin)
settings = {"n_ctx": 128, "type_k": 0, "type_v": 0, "n_threads": 1, "n_threads_batch": 1}
score = scorer(llama_cpp.Llama(sys.argv[1], logits_all=True, verbose=False, **settings))
"""


def write_gguf(path, model, tokenizer, splitter="gpt-2"):
    config, file = model.config, gguf.GGUFWriter(path, "llama")
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_block_count(config.num_hidden_layers)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])

    ids, merges = range(len(tokenizer)), json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre(splitter)
    file.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    file.add_token_types([kinds[i in tokenizer.added_tokens_decoder] for i in ids])
    file.add_token_merges([" ".join(pair) for pair in merges["merges"]])
    file.add_bos_token_id(tokenizer.bos_token_id)
    file.add_eos_token_id(tokenizer.eos_token_id)
    file.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.state_dict().items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            halves = weight.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        file.add_tensor(names.get_name(name, [".weight"]), weight.numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@pytest.fixture(scope="module")
def model():
    return tiny("llama", "cpu", vocab_size=len(TOKENIZER))


@pytest.fixture(scope="module")
def run(model, build, tmp_path_factory):
    """Runs code beside the recipe, in an environment of its own: pip would compile llama.cpp."""
    python, path = build / "llama/bin/python", tmp_path_factory.mktemp("gguf") / "tiny.gguf"
    if not python.exists():
        if not shutil.which("micromamba"):
            pytest.skip("llama.cpp comes from conda-forge, and micromamba is missing")
        create = ["micromamba", "create", "-q", "-y", "-p", build / "llama", "-c", "conda-forge"]
        subprocess.run([*create, "python=3.12", "llama-cpp-python", "llama.cpp=*=cpu*"], check=True)
    write_gguf(path, model, TOKENIZER)
    env = os.environ | {"PYTHONPATH": f"{ROOT / 'python'}:{ROOT / 'examples'}"}

    def run(code, given):
        command = [python, "-B", "-c", START + code, path]
        return subprocess.run(
            command, input=json.dumps(given), env=env, capture_output=True, text=True
        )

    return run


def test_scores_are_pytorchs(run, model):
    done = run("json.dump(score(*given), sys.stdout, default=bytes.hex)", [MESSAGES, RESPONSE])
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert bytes.fromhex("".join(token for token, _ in found[0])).decode() == RESPONSE
    expected = LanguageScorer(model, TOKENIZER)(MESSAGES, RESPONSE)
    np.testing.assert_allclose([[p for _, p in one] for one in found], expected, rtol=0, atol=1e-4)


def test_a_long_prompt_is_refused(run):
    assert "more than n_ctx=128" in run("score(*given)", [[QUERY * 40], RESPONSE]).stderr


def test_explanations_are_pytorchs(run, model):
    row = {"context": SOURCES, "query": QUERY, "response": RESPONSE}
    code = "explained = shapwise.Explainer(score, task='generation')(given)\n"
    done = run(code + "print([one.values.tolist() for one in explained])", row)
    assert done.returncode == 0, done.stderr
    expected = [one.values for one in shapwise.Explainer(model, tokenizer=TOKENIZER)(row)]
    np.testing.assert_allclose(json.loads(done.stdout), expected, rtol=0, atol=1e-3)
