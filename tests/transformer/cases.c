#include "transformer/cases.h"

#include "base/json_read.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

static double item(const json_object *object, const char *key, size_t index)
{
    return json_object_get_double(json_object_array_get_idx(sw_json_get(object, key), index));
}

encoder_cases read_encoder_cases(const char *folder, sw_arena *arena)
{
    enum { MOST_TOKENS = 128 };
    json_object *json = NULL;

    assert_ok(sw_json_load(sw_arena_printf(arena, "%s/expected.json", folder), &json, &test_error));

    const size_t count = sw_json_length(json);
    size_t *starts = sw_arena_alloc(arena, count + 1, sizeof *starts);
    sw_encoder_token *tokens = sw_arena_alloc(arena, count * MOST_TOKENS, sizeof *tokens);
    encoder_cases cases = {
        .sequences = {count, starts, tokens},
        .places = sw_arena_alloc(arena, count, sizeof *cases.places),
        .n_logits = sw_json_length(sw_json_get(json_object_array_get_idx(json, 0), "logits"))};

    cases.logits = sw_arena_alloc(arena, count * cases.n_logits, sizeof *cases.logits);
    for (size_t s = 0; s < count; s++) {
        const json_object *one = json_object_array_get_idx(json, s);
        const size_t length = sw_json_length(sw_json_get(one, "ids"));

        for (size_t i = 0; i < length; i++)
            tokens[starts[s] + i] = (sw_encoder_token){(uint32_t)item(one, "ids", i),
                                                       (uint16_t)item(one, "positions", i),
                                                       (uint8_t)item(one, "types", i), 0};
        for (size_t i = 0; i < cases.n_logits; i++)
            cases.logits[s * cases.n_logits + i] = item(one, "logits", i);
        cases.places[s] = starts[s] + (size_t)sw_json_get_integer(one, "place", 0);
        starts[s + 1] = starts[s] + length;
    }
    json_object_put(json);
    return cases;
}

sw_sequences random_sequences(const sw_encoder *encoder, size_t count, size_t longest, size_t n_ids,
                              sw_arena *arena)
{
    const size_t n_types = sw_max_size(sw_encoder_describe(encoder)->n_types, 1);
    size_t *starts = sw_arena_alloc(arena, count + 1, sizeof *starts);
    sw_encoder_token *tokens = sw_arena_alloc(arena, count * longest, sizeof *tokens);
    uint8_t *present = sw_arena_alloc(arena, longest, 1);
    sw_random random = {count};

    for (size_t s = 0, end = 0; s < count; starts[++s] = end) {
        const size_t length = s == 0 ? longest : 1 + sw_random_below(&random, longest);

        sw_random_subset(&random, longest, length, present);
        for (size_t i = 0; i < longest; i++)
            if (present[i])
                tokens[end++] =
                    (sw_encoder_token){(uint32_t)sw_random_below(&random, n_ids), (uint16_t)i,
                                       (uint8_t)sw_random_below(&random, n_types), 0};
    }
    return (sw_sequences){count, starts, tokens};
}

sw_encoder *load_encoder_in(sw_precision precision, const char *folder, sw_head head)
{
    sw_encoder *encoder = NULL;

    assert_ok(
        sw_encoder_load(folder, head, precision, &(sw_work){.threads = 2}, &encoder, &test_error));
    return encoder;
}

sw_encoder *load_encoder(const char *folder, sw_head head)
{
    return load_encoder_in(SW_PRECISION_F32, folder, head);
}
