"""Ctrl-C in each kind of long work, and training that is resumed.

The second that Ctrl-C may take is counted in the processor's time on one thread, which a busy
machine does not stretch.
"""

import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

import shapwise

LONG = "plot is fun but confusing " * 12
MANY = 10**7


def one_long_text(bert, forest, rows):
    explainer = shapwise.Explainer(bert, budget=MANY // 10, estimator="permutation", threads=1)
    return lambda: explainer(LONG)


def one_texts_pairs(bert, forest, rows):
    explainer = shapwise.Explainer(bert, budget=MANY // 100, threads=1)
    return lambda: explainer.interactions(LONG)


def many_texts(bert, forest, rows):
    explainer = shapwise.Explainer(bert, threads=1)
    return lambda: explainer([LONG] * 100_000)


def evaluating(bert, forest, rows):
    results = shapwise.Explainer(bert, budget=200, estimator="permutation")(LONG)
    corpus = [" ".join(np.random.default_rng(i).permutation(LONG.split())) for i in range(1000)]
    options = {"remove": "random", "corpus": corpus, "samples": 1000, "threads": 1}
    return lambda: shapwise.evaluate(bert, [results] * 100, **options)


def sampled_rows(bert, forest, rows):
    explainer = shapwise.Explainer(forest, rows, scale="probability", budget=MANY // 10, threads=1)
    return lambda: explainer(rows)


def training(bert, forest, rows):
    return lambda: shapwise.train(forest, rows, preset="paper", epochs=10_000, threads=1)


def wide_game(n_players, **options):
    """Its calls take no time, so the fit is what Ctrl-C meets."""

    def play(masks):
        return np.tanh(masks[:, :9].sum(axis=1) - 4)

    return lambda: shapwise.shapley(play, n_players, threads=1, **options)


def fitting_a_proxy(bert, forest, rows):
    return wide_game(1000, budget=4100)


def fitting_a_regression(bert, forest, rows):
    return wide_game(2000, budget=8100, estimator="regression")


TEXT_WORK = [one_long_text, one_texts_pairs, many_texts, evaluating]
OTHER_WORK = [sampled_rows, training, fitting_a_proxy, fitting_a_regression]


@pytest.mark.parametrize("prepare", TEXT_WORK + OTHER_WORK)
def test_python_stops_within_a_second(prepare, checkpoints, examples, loans):
    rows = loans.iloc[np.arange(2000) % len(loans)]
    bert = checkpoints / "distilbert"
    work = prepare(bert, examples / "loans-xgboost.json", rows)
    began, pressed, over = time.process_time(), [], threading.Event()

    def press_ctrl_c():  # it needs the GIL
        while not (pressed or over.wait(0.01)):
            if time.process_time() > began + 0.3:
                pressed.append(time.process_time())
                os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    threading.Thread(target=press_ctrl_c).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        over.set()
    assert time.process_time() - pressed[0] < 1
    assert len(shapwise.Explainer(bert)("plot is fun").values[0]) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_training_resumes_after_a_signal(command, examples, loans, tmp_path, number):
    loans.to_csv(tmp_path / "rows.csv", index=False)
    words = ["train", "--model", examples / "loans-xgboost.json", "--input", tmp_path / "rows.csv"]
    words += ["--epochs=1", "--threads=1", "--output"]
    whole, broken, checkpoint = (tmp_path / n for n in ("whole", "broken", "broken.checkpoint"))
    command.lines(*words, whole)
    with subprocess.Popen([command.path, *words, broken], stderr=subprocess.DEVNULL) as run:
        while not checkpoint.exists():
            assert run.poll() is None
            time.sleep(0.001)
        run.send_signal(number)
    assert (run.returncode, broken.exists()) == (-number, False)
    assert "without --resume" in command(*words, broken, "--resume", "--seed=1").stderr
    command.lines(*words, broken, "--resume")
    assert (broken.read_bytes(), checkpoint.exists()) == (whole.read_bytes(), False)
