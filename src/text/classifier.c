/* Classifiers that are made of another. */
#include "text/classifier.h"

static void put_around(sw_classifier *self, const sw_classifier *inner, const sw_wrapper *wrapper)
{
    self->inner = inner;
    self->kind = wrapper->kind;
    self->state = wrapper->state;
    self->settings = wrapper->settings;
    self->n_outputs = wrapper->n_outputs;
    self->link = wrapper->link;
    self->by_token = false;
    if (wrapper->max_tokens)
        self->max_tokens = wrapper->max_tokens;
}

void sw_classifier_wrap(sw_classifier *self, const sw_wrapper *wrapper, sw_arena *arena)
{
    const sw_classifier *inner = sw_arena_copy(arena, self, 1, sizeof *self);
    sw_classifier *full = sw_arena_copy(arena, self->in_f32, 1, sizeof *full);

    if (arena->failed)
        return;
    put_around(self, inner, wrapper);
    if (full)
        put_around(full, inner->in_f32, wrapper);
    self->in_f32 = full;
}

shapwise_status sw_inner_encode(const sw_classifier *self, const char *text, const char *pair,
                                sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    return self->inner->kind->encode(self->inner, text, pair, arena, tokens, error);
}

void sw_inner_decode(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text)
{
    self->inner->kind->decode(self->inner, ids, count, text);
}

void sw_inner_spell(const sw_classifier *self, const char *word, sw_buffer *spelling)
{
    self->inner->kind->spell(self->inner, word, spelling);
}

double sw_inner_cost(const sw_classifier *self, size_t n_tokens)
{
    return self->inner->kind->cost(self->inner, n_tokens);
}
