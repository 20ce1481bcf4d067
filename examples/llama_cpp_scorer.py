"""A GGUF chat model, run by llama.cpp in this process, as a function that shapwise can explain.

micromamba install -c conda-forge llama-cpp-python

    llm = llama_cpp.Llama("model.gguf", n_ctx=4096, logits_all=True, verbose=False)
    explainer = shapwise.Explainer(scorer(llm), task="generation")
"""

from collections.abc import Callable

from llama_cpp import Llama
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

Scores = list[tuple[bytes, float]]


def scorer(llm: Llama) -> Callable[[list[str], str], list[Scores]]:
    if not llm._logits_all:  # its scores would be uninitialised memory
        raise ValueError("the model keeps no logits; load it with logits_all=True")
    eos, bos = (llm.detokenize([t], special=True) for t in (llm.token_eos(), llm.token_bos()))
    chat = Jinja2ChatFormatter(llm.metadata["tokenizer.chat_template"], eos.decode(), bos.decode())

    def ids_of(text: str) -> list[int]:
        return list(llm.tokenize(text.encode(), add_bos=False, special=True))

    def score_one(message: str, response: str) -> Scores:
        text = chat(messages=[{"role": "user", "content": message}]).prompt
        prompt, ids = ids_of(text), ids_of(text + response)
        if ids[: len(prompt)] != prompt:  # a token spans the seam
            ids = prompt + ids_of(response)
        if len(ids) > llm.n_ctx():
            raise ValueError(f"{len(ids)} tokens are more than n_ctx={llm.n_ctx()}; raise that")

        # The cache keeps what this prompt shares with the last.
        llm.n_tokens = Llama.longest_token_prefix(list(llm.eval_tokens), prompt[:-1])
        llm.eval(ids[llm.n_tokens : -1])
        rows = Llama.logits_to_logprobs(llm.scores[len(prompt) - 1 : len(ids) - 1])
        scored = zip(ids[len(prompt) :], rows, strict=True)
        return [(llm.detokenize([token], special=True), float(row[token])) for token, row in scored]

    def score(messages: list[str], response: str) -> list[Scores]:
        found = {message: score_one(message, response) for message in sorted(set(messages))}
        return [found[message] for message in messages]

    return score
