/* Loading: the facts, and what becomes of damaged or unsuitable folders. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "formats/safetensors.h"
#include "support/check.h"
#include "support/system.h"
#include "transformer/cases.h"

static const sw_work one_thread = {.threads = 1};
static sw_arena arena;

static int free_arena(void **state)
{
    (void)state;
    sw_arena_free(&arena);
    return 0;
}

static const char *path_in(const char *folder, const char *name)
{
    return sw_arena_printf(&arena, "%s/%s", folder, name);
}

static void put(const char *folder, const char *name, const void *bytes, size_t size)
{
    assert_ok(sw_file_replace(path_in(folder, name), bytes, size, &test_error));
}

/* A new folder with the config of `original`, which `changes` (JSON) overrides, and no weights. */
static const char *with_config(const char *original, const char *changes)
{
    static int serial;
    const char *folder = scratch_path(sw_arena_printf(&arena, "model-%d", serial++));
    json_object *config = NULL, *members = json_tokener_parse(changes);

    assert_true(sw_make_folder(folder));
    assert_ok(sw_json_load(path_in(original, "config.json"), &config, &test_error));
    json_object_object_foreach(members, key, value)
        json_object_object_add(config, key, json_object_get(value));

    const char *text = sw_arena_strdup(&arena, json_object_to_json_string(config));

    put(folder, "config.json", text, strlen(text));
    json_object_put(config);
    json_object_put(members);
    return folder;
}

static const char *variant(const char *original, const char *changes)
{
    const char *folder = with_config(original, changes);

    copy_all(path_in(original, "model.safetensors"), path_in(folder, "model.safetensors"));
    return folder;
}

/* A copy of an f32 checkpoint, after `edit` has changed the tensor called `name`. */
static const char *with_edit(const char *original, const char *name,
                             void (*edit)(sw_tensor_source *tensor, float *items))
{
    const char *folder = with_config(original, "{}");
    sw_tensor_source tensors[100];
    sw_safetensors *file = NULL;
    sw_buffer bytes = {0};
    size_t count = 0;

    assert_ok(sw_safetensors_open(path_in(original, "model.safetensors"), &file, &test_error));
    for (const sw_tensor *tensor; (tensor = sw_safetensors_at(file, count)); count++) {
        void *items = sw_arena_alloc(&arena, tensor->count, sw_dtype_size(tensor->dtype));

        assert_ok(sw_safetensors_read(file, tensor->name, tensor->dtype, tensor->count, items,
                                      &test_error));
        tensors[count] = (sw_tensor_source){tensor->name,
                                            tensor->dtype,
                                            tensor->n_dims,
                                            {tensor->shape[0], tensor->shape[1]},
                                            items};
        if (strcmp(tensor->name, name) == 0)
            edit(&tensors[count], items);
    }
    assert_ok(sw_safetensors_write(tensors, count, NULL, 0, &bytes, &test_error));
    put(folder, "model.safetensors", bytes.bytes, bytes.size);
    sw_buffer_free(&bytes);
    sw_safetensors_free(file);
    return folder;
}

static void assert_refused(const char *folder, sw_head head, const char *message)
{
    sw_encoder *encoder = NULL;

    assert_fails(
        sw_encoder_load(folder, head, SW_PRECISION_F32, &one_thread, &encoder, &test_error),
        SHAPWISE_INVALID, message);
    assert_contains(test_error.message, folder);
    assert_null(encoder);
}

static void reports_its_facts(void **state)
{
    const struct {
        const char *folder, *family, *last_label;
        sw_link link;
        size_t n_types, n_files;
    } cases[] = {
        {CHECKPOINT("bert"), "bert", "positive", SW_LINK_SOFTMAX, 2, 1},
        {CHECKPOINT("bert-one-output"), "bert", "LABEL_0", SW_LINK_SIGMOID, 2, 1},
        {CHECKPOINT("distilbert"), "distilbert", "POSITIVE", SW_LINK_SOFTMAX, 0, 1},
        {CHECKPOINT("roberta"), "roberta", "neutral", SW_LINK_SOFTMAX, 1, 2},
        {variant(CHECKPOINT("roberta-multi-label"), "{'model_type': 'xlm-roberta'}"), "xlm-roberta",
         "surprise", SW_LINK_SIGMOID, 1, 1},
        {variant(CHECKPOINT("bert"), "{'id2label': null, 'problem_type': 'regression'}"), "bert",
         "LABEL_2", SW_LINK_IDENTITY, 2, 1},
        {variant(CHECKPOINT("distilbert"), "{'id2label': {'1': 5, '0': 1}}"), "distilbert", "5",
         SW_LINK_SOFTMAX, 0, 1},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        sw_encoder *encoder = load_encoder(cases[i].folder, SW_HEAD_CLASSIFIER);
        const sw_encoder_facts *facts = sw_encoder_describe(encoder);

        assert_string_equal(facts->family, cases[i].family);
        assert_string_equal(facts->labels[facts->n_labels - 1], cases[i].last_label);
        assert_int_equal(facts->link, cases[i].link);
        assert_int_equal(facts->max_tokens, 128);
        assert_int_equal(facts->n_types, cases[i].n_types);
        assert_int_equal(facts->n_weight_files, cases[i].n_files);
        assert_true(sw_is_file(facts->weight_files[cases[i].n_files - 1]));
        assert_true(sw_encoder_cost(encoder, 11) > sw_encoder_cost(encoder, 10));
        sw_encoder_free(encoder);
    }
}

static void refuses_configs_that_it_cannot_honour(void **state)
{
    static const char *const cases[][2] = {
        {"{'model_type': 'gpt2'}", "architecture \"gpt2\""},
        {"{'model_type': null}", "model_type"},
        {"{'position_embedding_type': 'relative_key'}", "relative_key"},
        {"{'is_decoder': true}", "is_decoder"},
        {"{'quantization_config': {}}", "quantization_config"},
        {"{'auto_map': {'AutoModel': 'own.Model'}}", "custom code"},
        {"{'hidden_act': 'silu'}", "activation \"silu\""},
        {"{'layer_norm_eps': 'small'}", "layer_norm_eps"},
        {"{'num_attention_heads': 5}", "num_attention_heads"},
        {"{'hidden_size': 0}", "hidden_size"},
        {"{'vocab_size': 1e30}", "vocab_size"},
        {"{'vocab_size': 16000000}", "shape of bert.embeddings.word_embeddings.weight"},
        {"{'intermediate_size': 41}", "does not fit config.json"},
        {"{'num_hidden_layers': 4}", "lacks the tensor encoder.layer.3."},
        {"{'id2label': {'0': 'a', '1': 'b'}}", "has 3 outputs"},
        {"{'id2label': {'1': 'a', '2': 'b', '3': 'c'}}", "id2label"},
        {"{'problem_type': 'ranking'}", "problem_type"},
        {"{'architectures': ['BertForTokenClassification']}", "classify whole texts"},
        {"{'architectures': ['BertWithMeanPooling']}", "classify whole texts"},
        {"{'model_type': 'deberta'}", "from Python"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_refused(variant(CHECKPOINT("bert"), cases[i][0]), SW_HEAD_CLASSIFIER, cases[i][1]);
    assert_refused(variant(CHECKPOINT("roberta-lm"), "{'pad_token_id': 129}"),
                   SW_HEAD_LANGUAGE_MODEL, "pad_token_id");
    assert_refused(variant(CHECKPOINT("bert-lm"), "{'tie_word_embeddings': false}"),
                   SW_HEAD_LANGUAGE_MODEL, "lacks the tensor cls.predictions.decoder.weight");
}

static void refuses_variants_of_each_family(void **state)
{
    static const char *const cases[][3] = {
        {CHECKPOINT("deberta-v3"), "{'conv_kernel_size': 3}", "setting \"conv_kernel_size\""},
        {CHECKPOINT("deberta-v3"), "{'embedding_size': 8}", "setting \"embedding_size\""},
        {CHECKPOINT("deberta-v3"), "{'attention_head_size': 4}", "attention_head_size"},
        {CHECKPOINT("deberta-v3"), "{'position_buckets': 64}", "position_buckets"},
        {CHECKPOINT("deberta-v3"), "{'position_buckets': 6}", "rel_embeddings"},
        {CHECKPOINT("deberta-v3"), "{'share_att_key': false}", "pos_key_proj"},
        {CHECKPOINT("deberta-v3"), "{'relative_attention': 'yes'}", "relative_attention"},
        {CHECKPOINT("deberta-v3"), "{'pooler_hidden_act': 'silu'}", "activation \"silu\""},
        {CHECKPOINT("electra"), "{'embedding_size': 5000}", "above the limit"},
        {CHECKPOINT("mpnet"), "{'relative_attention_num_buckets': 16}", "num_buckets"},
        {CHECKPOINT("modernbert"), "{'rope_scaling': {'factor': 2}}", "rope_scaling"},
        {CHECKPOINT("modernbert"), "{'rope_parameters': {'full_attention': {'rope_type': 'yarn'}}}",
         "\"yarn\""},
        {CHECKPOINT("modernbert"), "{'local_rope_theta': null}", "local_rope_theta"},
        {CHECKPOINT("modernbert"), "{'layer_types': ['full_attention']}", "layer_types"},
        {CHECKPOINT("modernbert"), "{'layer_types': ['a', 'b', null]}", "layer type \"a\""},
        {CHECKPOINT("modernbert"), "{'global_attn_every_n_layers': 0}", "every_n_layers"},
        {CHECKPOINT("modernbert"), "{'classifier_pooling': 'max'}", "pooling \"max\""},
        {CHECKPOINT("modernbert"), "{'mlp_bias': true}", "lacks the tensor layers.0.mlp.Wi.bias"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_refused(variant(cases[i][0], cases[i][1]), SW_HEAD_CLASSIFIER, cases[i][2]);
    assert_refused(CHECKPOINT("deberta-v3"), SW_HEAD_LANGUAGE_MODEL, "family \"deberta-v2\"");
}

static void checks_a_config_without_its_weights(void **state)
{
    const char *other = with_config(CHECKPOINT("bert"), "{'model_type': 'gpt2'}");

    (void)state;
    assert_ok(
        sw_encoder_check(with_config(CHECKPOINT("bert"), "{}"), SW_HEAD_CLASSIFIER, &test_error));
    assert_fails(sw_encoder_check(other, SW_HEAD_CLASSIFIER, &test_error), SHAPWISE_INVALID,
                 "gpt2");
}

static void names_what_a_folder_lacks(void **state)
{
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\nsize 267832558\n";
    const char *folder = with_config(CHECKPOINT("bert"), "{}");
    sw_buffer weights = {0};

    (void)state;
    assert_refused(FIXTURES, SW_HEAD_CLASSIFIER, "no config.json");
    assert_refused(CHECKPOINT("roberta-lm"), SW_HEAD_CLASSIFIER, "has no classifier");
    assert_refused(CHECKPOINT("distilbert"), SW_HEAD_LANGUAGE_MODEL, "no language-model head");
    assert_refused(folder, SW_HEAD_CLASSIFIER, "no model.safetensors");
    put(folder, "pytorch_model.bin", "PK", 2);
    assert_refused(folder, SW_HEAD_CLASSIFIER, "only as a pickle");
    put(folder, "model.safetensors", pointer, strlen(pointer));
    assert_refused(folder, SW_HEAD_CLASSIFIER, "git lfs pull");
    assert_ok(sw_file_read(CHECKPOINT("bert/model.safetensors"), &weights, &test_error));
    put(folder, "model.safetensors", weights.bytes, weights.size - 100);
    assert_refused(folder, SW_HEAD_CLASSIFIER, "cut off");
    sw_buffer_free(&weights);
}

static void keeps_to_the_shards_of_its_folder(void **state)
{
    static const char *const cases[][2] = {
        {"{\"weight_map\": {\"a\": \"../model-0/model.safetensors\"}}",
         "not a file of that folder"},
        {"{\"weight_map\": {\"a\": \"/one\"}}", "not a file of that folder"},
        {"{\"weight_map\": {\"a\": 1}}", "not a file of that folder"},
        {"{\"weight_map\": {\"a\": \"one\", \"b\": \"two\"}}", "repeats another shard's"},
        {"{\"weight_map\": {}}", "lacks the tensor"},
        {"{}", "weight_map"},
    };
    const char *folder = with_config(CHECKPOINT("bert"), "{}");

    (void)state;
    copy_all(CHECKPOINT("bert/model.safetensors"), path_in(folder, "one"));
    copy_all(CHECKPOINT("bert/model.safetensors"), path_in(folder, "two"));
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        put(folder, "model.safetensors.index.json", cases[i][0], strlen(cases[i][0]));
        assert_refused(folder, SW_HEAD_CLASSIFIER, cases[i][1]);
    }
}

static void call_it_decoder(sw_tensor_source *tensor, float *items)
{
    (void)items;
    tensor->name = "cls.predictions.decoder.weight";
}

static void call_it_integers(sw_tensor_source *tensor, float *items)
{
    (void)items;
    tensor->dtype = SW_DTYPE_I32;
}

static void spoil(sw_tensor_source *tensor, float *items)
{
    (void)tensor;
    items[1] = NAN;
}

static void finds_tied_weights_under_either_name(void **state)
{
    const encoder_cases cases = read_encoder_cases(CHECKPOINT("bert-lm"), &arena);
    float *logits = sw_arena_alloc(&arena, cases.n_logits, sizeof *logits);
    const sw_fill_request request = {.n_places = 1, .places = cases.places, .logits = logits};
    sw_encoder *encoder = load_encoder(
        with_edit(CHECKPOINT("bert-lm"), "embeddings.word_embeddings.weight", call_it_decoder),
        SW_HEAD_LANGUAGE_MODEL);

    (void)state;
    assert_ok(sw_encoder_fill(encoder, &cases.sequences, &request, &one_thread, &test_error));
    for (size_t i = 0; i < cases.n_logits; i++)
        assert_near(logits[i], cases.logits[i], 3e-5);
    sw_encoder_free(encoder);
}

static void damaged_weights_give_no_number(void **state)
{
    static const char name[] = "distilbert.transformer.layer.0.attention.k_lin.weight";
    const encoder_cases cases = read_encoder_cases(CHECKPOINT("distilbert"), &arena);
    float *logits = sw_arena_alloc(&arena, cases.sequences.count * cases.n_logits, sizeof *logits);
    const char *folder = with_edit(CHECKPOINT("distilbert"), name, spoil);

    (void)state;
    for (sw_precision precision = 0; precision < SW_PRECISION_COUNT; precision++) {
        sw_encoder *encoder = load_encoder_in(precision, folder, SW_HEAD_CLASSIFIER);

        assert_fails(
            sw_encoder_classify(encoder, &cases.sequences, &one_thread, logits, &test_error),
            SHAPWISE_INVALID, "not finite");
        sw_encoder_free(encoder);
    }
    assert_refused(with_edit(CHECKPOINT("distilbert"), name, call_it_integers), SW_HEAD_CLASSIFIER,
                   "holds I32");
}

static void outlives_its_file_but_notices_an_overwrite(void **state)
{
    const encoder_cases cases = read_encoder_cases(CHECKPOINT("distilbert"), &arena);
    float *logits = sw_arena_alloc(&arena, cases.sequences.count * cases.n_logits, sizeof *logits);
    const char *folder = with_edit(CHECKPOINT("distilbert"), "", NULL);
    const char *path = path_in(folder, "model.safetensors");

    (void)state;
    make_old(path);

    sw_encoder *encoder = load_encoder_in(SW_PRECISION_INT8, folder, SW_HEAD_CLASSIFIER);
    FILE *file = sw_open_stream(path, SW_OPEN_WRITE);

    assert_true(sw_remove(path));
    assert_ok(sw_encoder_classify(sw_encoder_in_f32(encoder), &cases.sequences, &one_thread, logits,
                                  &test_error));
    assert_near(logits[0], cases.logits[0], 3e-5);
    assert_true(fseek(file, -1, SEEK_END) == 0 && fputc(0, file) == 0 && fclose(file) == 0);
    assert_fails(sw_encoder_classify(encoder, &cases.sequences, &one_thread, logits, &test_error),
                 SHAPWISE_IO, "overwritten while in use");
    sw_encoder_free(encoder);
}

static shapwise_status load_and_free(void *folder)
{
    sw_encoder *encoder = NULL;
    const shapwise_status status = sw_encoder_load(folder, SW_HEAD_CLASSIFIER, SW_PRECISION_INT8,
                                                   &one_thread, &encoder, &test_error);

    sw_encoder_free(encoder);
    return status;
}

static void survives_allocation_failures(void **state)
{
    (void)state;
    assert_survives_allocation_failures(load_and_free, (char[]){CHECKPOINT("roberta")});
    assert_survives_allocation_failures(load_and_free, (char[]){CHECKPOINT("deberta-v2")});
    assert_survives_allocation_failures(load_and_free, (char[]){CHECKPOINT("modernbert")});
    assert_survives_allocation_failures(load_and_free, (char[]){CHECKPOINT("mpnet")});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_its_facts),
        cmocka_unit_test(refuses_configs_that_it_cannot_honour),
        cmocka_unit_test(refuses_variants_of_each_family),
        cmocka_unit_test(checks_a_config_without_its_weights),
        cmocka_unit_test(names_what_a_folder_lacks),
        cmocka_unit_test(keeps_to_the_shards_of_its_folder),
        cmocka_unit_test(finds_tied_weights_under_either_name),
        cmocka_unit_test(damaged_weights_give_no_number),
        cmocka_unit_test(outlives_its_file_but_notices_an_overwrite),
        cmocka_unit_test(survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, NULL, free_arena);
}
