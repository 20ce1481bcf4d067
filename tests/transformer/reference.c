#include "transformer/reference.h"

#include <math.h>

#include "base/json_read.h"
#include "formats/safetensors.h"
#include "support/check.h"

typedef struct {
    size_t n_rows, width;
    double *at; /* [n_rows][width] */
} matrix;

typedef struct {
    sw_arena arena;
    sw_safetensors *file;
    const char *scope; /* goes before every module's name */
    size_t n_heads;
    double epsilon;
} model;

static matrix zeros(model *bert, size_t n_rows, size_t width)
{
    return (matrix){n_rows, width, sw_arena_alloc(&bert->arena, n_rows * width, sizeof(double))};
}

static const float *parameter(model *bert, const char *module, const char *name, size_t *count)
{
    const sw_tensor *tensor = sw_safetensors_find(
        bert->file, sw_arena_printf(&bert->arena, "%s%s.%s", bert->scope, module, name));

    assert_non_null(tensor);

    float *values = sw_arena_alloc(&bert->arena, tensor->count, sizeof *values);

    assert_ok(
        sw_safetensors_read_floats(bert->file, tensor, 0, tensor->count, values, &test_error));
    if (count)
        *count = tensor->count;
    return values;
}

static matrix dense(model *bert, const char *module, matrix x)
{
    size_t n_out;
    const float *weights = parameter(bert, module, "weight", NULL);
    const float *bias = parameter(bert, module, "bias", &n_out);
    const matrix y = zeros(bert, x.n_rows, n_out);

    for (size_t row = 0; row < x.n_rows; row++) {
        for (size_t out = 0; out < n_out; out++) {
            y.at[row * n_out + out] = bias[out];
            for (size_t in = 0; in < x.width; in++)
                y.at[row * n_out + out] += x.at[row * x.width + in] * weights[out * x.width + in];
        }
    }
    return y;
}

static matrix layer_norm(model *bert, const char *module, matrix x)
{
    const float *gain = parameter(bert, module, "weight", NULL);
    const float *bias = parameter(bert, module, "bias", NULL);

    for (double *row = x.at; row < x.at + x.n_rows * x.width; row += x.width) {
        double mean = 0, variance = 0;

        for (size_t i = 0; i < x.width; i++)
            mean += row[i] / (double)x.width;
        for (size_t i = 0; i < x.width; i++)
            variance += (row[i] - mean) * (row[i] - mean) / (double)x.width;
        for (size_t i = 0; i < x.width; i++)
            row[i] = (row[i] - mean) / sqrt(variance + bert->epsilon) * gain[i] + bias[i];
    }
    return x;
}

static matrix plus(matrix x, matrix y)
{
    for (size_t i = 0; i < x.n_rows * x.width; i++)
        x.at[i] += y.at[i];
    return x;
}

static matrix mapped(double (*function)(double), matrix x)
{
    for (size_t i = 0; i < x.n_rows * x.width; i++)
        x.at[i] = function(x.at[i]);
    return x;
}

static double gelu(double x)
{
    return x * (1 + erf(x / sqrt(2))) / 2;
}

static matrix attention(model *bert, matrix x)
{
    const size_t width = x.width, size = width / bert->n_heads;
    const matrix q = dense(bert, "attention.self.query", x);
    const matrix k = dense(bert, "attention.self.key", x);
    const matrix v = dense(bert, "attention.self.value", x), y = zeros(bert, x.n_rows, width);

    for (size_t query = 0; query < x.n_rows * width; query += size) { /* each row's each head */
        double total = 0;

        for (size_t key = query % width; key < x.n_rows * width; key += width) {
            double score = 0;

            for (size_t i = 0; i < size; i++)
                score += q.at[query + i] * k.at[key + i];

            const double weight = exp(score / sqrt((double)size));

            total += weight;
            for (size_t i = 0; i < size; i++)
                y.at[query + i] += weight * v.at[key + i];
        }
        for (size_t i = 0; i < size; i++)
            y.at[query + i] /= total;
    }
    return y;
}

static matrix layer(model *bert, matrix x)
{
    x = plus(x, dense(bert, "attention.output.dense", attention(bert, x)));
    x = layer_norm(bert, "attention.output.LayerNorm", x);
    x = plus(x, dense(bert, "output.dense", mapped(gelu, dense(bert, "intermediate.dense", x))));
    return layer_norm(bert, "output.LayerNorm", x);
}

static matrix embed(model *bert, const sw_encoder_token *tokens, matrix x)
{
    const float *words = parameter(bert, "word_embeddings", "weight", NULL);
    const float *positions = parameter(bert, "position_embeddings", "weight", NULL);
    const float *types = parameter(bert, "token_type_embeddings", "weight", NULL);

    for (size_t row = 0; row < x.n_rows; row++)
        for (size_t i = 0; i < x.width; i++)
            x.at[row * x.width + i] = (double)words[tokens[row].id * x.width + i] +
                                      positions[tokens[row].position * x.width + i] +
                                      types[tokens[row].type * x.width + i];
    return layer_norm(bert, "LayerNorm", x);
}

void reference_logits(const char *folder, const sw_encoder_token *tokens, size_t n_tokens,
                      double *logits)
{
    model bert = {.scope = "bert.embeddings."};
    json_object *config = NULL;

    assert_ok(
        sw_json_load(sw_arena_printf(&bert.arena, "%s/config.json", folder), &config, &test_error));
    assert_ok(sw_safetensors_open(sw_arena_printf(&bert.arena, "%s/model.safetensors", folder),
                                  &bert.file, &test_error));
    bert.n_heads = (size_t)sw_json_get_integer(config, "num_attention_heads", 1);
    bert.epsilon = sw_json_get_number(config, "layer_norm_eps", 0);

    const size_t width = (size_t)sw_json_get_integer(config, "hidden_size", 1);
    matrix x = embed(&bert, tokens, zeros(&bert, n_tokens, width));

    for (int i = 0; i < sw_json_get_integer(config, "num_hidden_layers", 0); i++) {
        bert.scope = sw_arena_printf(&bert.arena, "bert.encoder.layer.%d.", i);
        x = layer(&bert, x);
    }
    bert.scope = "";
    x = dense(&bert, "classifier", mapped(tanh, dense(&bert, "bert.pooler.dense", x)));
    for (size_t i = 0; i < x.width; i++)
        logits[i] = x.at[i];
    json_object_put(config);
    sw_safetensors_free(bert.file);
    sw_arena_free(&bert.arena);
}
