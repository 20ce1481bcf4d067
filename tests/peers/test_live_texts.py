"""A live text model is the judge of its explanations, and is left as it was."""

import pickle

import numpy as np
import pytest
import shap
import torch
import transformers as hf
from sentence_transformers import CrossEncoder

import shapwise
from tests.peers.tiny_texts import logits_of, saved, scores_of, tiny_model, tiny_tokenizer

TEXT = "the plot is great but dull"
PAIR = ("the plot", "is not fun")


def pipeline_of(model, kind=None, **settings):
    tokenizer = settings.pop("tokenizer", None) or tiny_tokenizer()
    return hf.pipeline(
        "text-classification", model, tokenizer=tokenizer, pipeline_class=kind, **settings
    )


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_the_users_objects_are_left_alone(kind):
    model, tokenizer = tiny_model(kind).train(), tiny_tokenizer()
    model.classifier.eval()
    tokenizer.backend_tokenizer.enable_truncation(5)
    tokenizer.backend_tokenizer.enable_padding(length=7)

    def snapshot():
        modes = [module.training for module in model.modules()]
        random = torch.get_rng_state().tolist()
        return model.config.to_dict(), modes, tokenizer.backend_tokenizer.to_str(), random

    before = snapshot()
    row = shapwise.Explainer(model, tokenizer=tokenizer, scale="raw", target="all")(TEXT)[0]
    assert snapshot() == before
    expected = logits_of(model.eval(), tokenizer, TEXT)
    np.testing.assert_allclose(row.predictions, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.* texts were cut")
def test_only_a_disputed_row_takes_another_route(tmp_path):
    pipeline = pipeline_of(tiny_model(), truncation="only_second", max_length=13)
    rows = [PAIR, (TEXT, TEXT)]
    explainer = shapwise.Explainer(pipeline, target="all")
    result = explainer(rows)
    assert [row.method["route"] for row in result] == ["native", "torch"]
    assert "other tokens" in result[1].method["route_reason"]
    expected = [scores_of(pipeline, row) for row in rows]
    np.testing.assert_allclose(result.predictions, expected, atol=1e-5)
    assert explainer(PAIR)[0].lines == result[0].lines
    path = tmp_path / "pairs.csv"
    path.write_text("text,text_pair\n" + "".join(f"{a},{b}\n" for a, b in rows))
    np.testing.assert_allclose(explainer.predict(path), expected, atol=1e-5)
    with pytest.raises(ValueError, match=r"row 1: .*other tokens"):
        shapwise.Explainer(pipeline, route="native")(rows)


def test_every_call_follows_a_model_that_changes():
    model, tokenizer = tiny_model(), tiny_tokenizer()
    explainer = shapwise.Explainer(model, tokenizer=tokenizer, baseline="mask", target="LABEL_1")
    first = explainer(TEXT)[0]
    model.bert.embeddings.word_embeddings.weight.data[tokenizer.mask_token_id, :4] += 1
    assert abs(explainer(TEXT)[0].base_values - first.base_values) > 1e-4
    for _ in range(2):
        model.classifier.bias.data[1] += 1
        expected = torch.tensor(logits_of(model, tokenizer, TEXT)).softmax(0)[1].item()
        rows = [explainer(TEXT)[0], next(explainer.iter([TEXT])), explainer.interactions(TEXT)[0]]
        found = [row.predictions for row in rows] + [explainer.predict(TEXT)[0, 1]]
        found += [np.exp(explainer.diagnose(TEXT)[0]["prediction"])]
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert "changed" in rows[0].method["route_reason"]
        assert rows[0].method["model_id"] != first.method["model_id"]
    assert "changed" in shapwise.evaluate(explainer, explainer(TEXT))[0]["method"]["route_reason"]
    model.config.id2label = {0: "LABEL_1", 1: "LABEL_0"}
    with pytest.raises(ValueError, match="labels"):
        explainer(TEXT)


class Shouting(hf.TextClassificationPipeline):
    def preprocess(self, inputs, **settings):
        return super().preprocess(inputs.replace("!", " great"), **settings)


def test_a_pipeline_with_its_own_code_is_called_on_every_text():
    pipeline = pipeline_of(tiny_model(), Shouting)
    row = shapwise.Explainer(pipeline, target="LABEL_0")("Fun splendid!")[0]
    assert (row.method["route"], row.method["baseline"]) == ("function", "delete")
    assert row.predictions == pytest.approx(scores_of(pipeline, "Fun splendid!")[0])
    assert row.base_values == pytest.approx(scores_of(pipeline, "")[0])
    features = row.lines[0]["features"]
    assert features[0]["spelling"] == "fun" and features[1]["unknown"]


def test_an_edit_that_no_file_holds_is_kept():
    model, tokenizer = tiny_model(), tiny_tokenizer()
    model.bert.pooler.activation = torch.nn.ReLU()
    tokenizer.backend_tokenizer.normalizer.lowercase = False
    explainer = shapwise.Explainer(model, tokenizer=tokenizer, scale="raw")
    for one in [explainer, pickle.loads(pickle.dumps(explainer))]:
        assert one.info["route"] == "torch"
        expected = logits_of(model, tokenizer, "The FUN")
        np.testing.assert_allclose(one.predict("The FUN")[0], expected, atol=1e-5)


def test_batch_mates_do_not_share_their_scales():
    model, tokenizer = tiny_model(), tiny_tokenizer()
    model.classifier.register_forward_hook(lambda module, inputs, out: out / out.abs().max())
    texts = ["not fun", "great plot", "dull film"]
    np.testing.assert_allclose(
        shapwise.Explainer(model, tokenizer=tokenizer, scale="raw").predict(texts),
        [logits_of(model, tokenizer, text) for text in texts],
        atol=1e-6,
    )


@pytest.mark.parametrize(
    ("kind", "hides"),
    [
        ("electra", True),
        ("xlnet", True),
        ("convbert", False),
        ("fnet", False),
        ("nystromformer", False),
    ],
)
def test_pad_is_offered_where_the_mask_hides_a_token(kind, hides):
    explainer = shapwise.Explainer(tiny_model(kind), tokenizer=tiny_tokenizer())
    assert ("pad" in explainer.info["baselines"]) == hides


def test_a_pipeline_reads_as_far_as_its_network_can():
    model = tiny_model("deberta-v2", max_position_embeddings=16)
    pipeline = pipeline_of(model, tokenizer=tiny_tokenizer(model_max_length=16))
    long = " ".join([TEXT] * 3)
    np.testing.assert_allclose(
        shapwise.Explainer(pipeline).predict(long)[0], scores_of(pipeline, long), atol=1e-5
    )
    routes = [row.method["route"] for row in shapwise.Explainer(pipeline, budget=80)(["fun", long])]
    assert routes == ["native", "torch"]
    pipeline = pipeline_of(tiny_model(max_position_embeddings=8))
    with pytest.warns(UserWarning, match="cut"):
        cut = shapwise.Explainer(pipeline).predict(long)[0]
    np.testing.assert_allclose(cut, scores_of(pipeline, TEXT), atol=1e-5)


@pytest.mark.parametrize("route", ["native", "torch"])
def test_marks_and_cuts_are_the_same_on_both_routes(route):
    tokenizer = tiny_tokenizer(truncation_side="left", model_max_length=5)
    explainer = shapwise.Explainer(tiny_model(), tokenizer=tokenizer, route=route)
    line = explainer("not plots GREAT splendid")[0].lines[0]
    marks = [(f["name"], f.get("spelling"), f.get("unknown")) for f in line["features"]]
    assert marks == [("s", None, None), ("GREAT", "great", None), ("splendid", None, True)]
    assert line["read_from"] == 8 and "truncated_at" not in line


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_checkpoints_that_cannot_be_told_are_refused(kind, tmp_path):
    with pytest.raises(ValueError, match="no tokenizer"):
        shapwise.Explainer(saved(tmp_path / "bare", tiny_model(kind)))
    base = saved(tmp_path / "base", tiny_model(kind, hf.AutoModel), tiny_tokenizer())
    fresh = hf.AutoModelForSequenceClassification.from_pretrained(base)
    for given in [fresh, saved(tmp_path / "fresh", fresh, tiny_tokenizer())]:
        with pytest.raises(ValueError, match="never trained"):
            shapwise.Explainer(given)
    with pytest.raises(ValueError, match="fine-tuned"):
        shapwise.Explainer(base)
    for task in ["MultipleChoice", "MaskedLM"]:
        model = tiny_model(kind, getattr(hf, f"AutoModelFor{task}"))
        folder = saved(tmp_path / task, model, tiny_tokenizer())
        for given, options in [
            (folder, {}),
            (folder, {"route": "torch"}),
            (model, {"tokenizer": folder}),
        ]:
            with pytest.raises(ValueError, match=r"classif|multiple choice"):
                shapwise.Explainer(given, **options)


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_a_given_tokenizer_goes_before_the_folders(kind, tmp_path):
    model, cased = tiny_model(kind), tiny_tokenizer(do_lower_case=False)
    folder = saved(tmp_path / "model", model, tiny_tokenizer())
    for given in [cased, saved(tmp_path / "cased", cased)]:
        explainer = shapwise.Explainer(folder, tokenizer=given, scale="raw")
        expected = logits_of(model, cased, "The FUN")
        np.testing.assert_allclose(explainer.predict("The FUN")[0], expected, atol=1e-5)
        assert explainer.info["model_id"] != shapwise.Explainer(folder).info["model_id"]


def test_a_reranker_may_have_kept_its_zero_bias(tmp_path):
    model, tokenizer = tiny_model(num_labels=1), tiny_tokenizer()
    model.classifier.bias.data.zero_()
    shapwise.Explainer(saved(tmp_path, model, tokenizer))
    torch.nn.init.normal_(model.classifier.weight, std=model.config.initializer_range)
    with pytest.warns(UserWarning, match="before training"):
        shapwise.Explainer(model, tokenizer=tokenizer)
    model.bert.pooler.dense.bias.data.zero_()
    with pytest.raises(ValueError, match="never trained"):
        shapwise.Explainer(saved(tmp_path, model, tokenizer))


def test_a_cross_encoder_takes_pairs_and_keeps_its_prompt(tmp_path):
    folder = saved(tmp_path / "plain", tiny_model(num_labels=1), tiny_tokenizer())
    with pytest.raises(ValueError, match="pairs"):
        shapwise.Explainer(CrossEncoder(folder))(TEXT)
    encoder = CrossEncoder(folder, prompts={"ask": "was the "}, default_prompt_name="ask")
    for given in [encoder, saved(tmp_path / "own", encoder)]:
        row = shapwise.Explainer(given)(PAIR)[0]
        assert row.predictions == pytest.approx(encoder.predict([PAIR])[0], abs=1e-5)


def test_shaps_arguments_get_the_remedy():
    tokenizer = tiny_tokenizer()
    for model in [pipeline_of(tiny_model()), lambda texts: [0] * len(texts)]:
        for masker in [shap.maskers.Text(tokenizer), tokenizer]:
            with pytest.raises(TypeError, match="baseline="):
                shapwise.Explainer(model, masker)


def test_embeddings_that_change_places_are_noticed():
    model, tokenizer = tiny_model(), tiny_tokenizer()
    explainer = shapwise.Explainer(model, tokenizer=tokenizer, baseline="mask", scale="raw")
    table = model.bert.embeddings.word_embeddings.weight.data
    table[[4, 10]] = table[[10, 4]]  # the text has neither token
    row = explainer("fun")[0]
    expected = logits_of(model, tokenizer, "[MASK]")[logits_of(model, tokenizer, "fun").argmax()]
    np.testing.assert_allclose(row.base_values, expected, atol=1e-4)


def test_odd_labels_and_pickled_weights_get_a_result_or_a_remedy(tmp_path):
    model, tokenizer = tiny_model("albert"), tiny_tokenizer()
    folder = saved(tmp_path, model.config, tokenizer)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match=r"safetensors.*Load the model yourself"):
        shapwise.Explainer(folder)
    model.config.id2label = {"1": "good", "0": "bad"}
    assert shapwise.Explainer(model, tokenizer=tokenizer).outputs == ["bad", "good"]
    model.config.id2label = {1: "bad", 2: "good"}
    with pytest.raises(ValueError, match="number them from 0"):
        shapwise.Explainer(model, tokenizer=tokenizer)


@pytest.mark.parametrize("route", ["native", "torch"])
def test_classes_of_one_name_are_told_apart(route):
    model, tokenizer = tiny_model("bert", id2label={0: "no", 1: "no", 2: "yes"}), tiny_tokenizer()
    options = {"tokenizer": tokenizer, "route": route, "scale": "raw", "target": "no (1)"}
    explainer = shapwise.Explainer(model, **options)
    assert explainer.outputs == ["no (0)", "no (1)", "yes"]
    expected = logits_of(model, tokenizer, TEXT)[1]
    assert explainer(TEXT)[0].predictions == pytest.approx(expected, abs=1e-4)
