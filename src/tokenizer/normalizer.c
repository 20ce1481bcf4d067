#include "tokenizer/normalizer.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "tokenizer/characters.h"
#include "tokenizer/faults.h"

enum { LONGEST_DECOMPOSITION = 8, CODE_BITS = 21, CLASS_SHIFT = 56 };

static void clean(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    (void)step;
    for (size_t at = 0; at < text.size;) {
        const int32_t code = sw_char_next(text.bytes, &at);

        if (!sw_char_is(code, SW_CHAR_CONTROL))
            sw_traced_add_char(out, sw_char_is(code, SW_CHAR_SPACE) ? ' ' : code,
                               text.origins[at - 1]);
    }
}

static void space_out_chinese(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    size_t copied = 0;

    (void)step;
    for (size_t start = 0, end = 0; start < text.size; start = end) {
        const int32_t code = sw_char_next(text.bytes, &end);

        if (sw_char_is(code, SW_CHAR_CHINESE)) {
            sw_traced_add_slice(out, sw_slice_part(text, copied, start));
            sw_traced_add_char(out, ' ', text.origins[start]);
            sw_traced_add_char(out, code, text.origins[start]);
            sw_traced_add_char(out, ' ', text.origins[start]);
            copied = end;
        }
    }
    sw_traced_add_slice(out, sw_slice_part(text, copied, text.size));
}

/* A run of combining marks that are not accents, such as some viramas, waiting to be put in
 * canonical order. A key holds a mark's combining class, its place in the run, and its code. */
typedef struct {
    struct mark {
        uint64_t key;
        size_t origin;
    } * items;
    size_t count, capacity;
} mark_run;

static int compare_marks(const void *a, const void *b)
{
    const uint64_t first = ((const struct mark *)a)->key, second = ((const struct mark *)b)->key;

    return (first > second) - (first < second);
}

static void flush_marks(mark_run *run, sw_traced *out)
{
    if (run->count == 0)
        return;

    const size_t first = run->items[0].origin, last = run->items[run->count - 1].origin;

    qsort(run->items, run->count, sizeof *run->items, compare_marks);
    for (size_t i = 0; i < run->count; i++)
        sw_traced_add_char(out, (int32_t)(run->items[i].key & ((1U << CODE_BITS) - 1)),
                           i + 1 < run->count ? first : last);
    run->count = 0;
}

static void add_decomposed(int32_t code, size_t origin, mark_run *run, sw_traced *out)
{
    const uint64_t combining = (uint64_t)utf8proc_get_property(code)->combining_class;

    if (combining == 0)
        flush_marks(run, out);
    if (sw_char_is(code, SW_CHAR_ACCENT))
        return;
    if (combining == 0) {
        sw_traced_add_char(out, code, origin);
        return;
    }

    struct mark *items = sw_grow(run->items, &run->capacity, run->count + 1, sizeof *items);

    if (!items) {
        out->text.failed = true;
        return;
    }
    run->items = items;
    items[run->count] = (struct mark){
        combining << CLASS_SHIFT | (uint64_t)run->count << CODE_BITS | (uint64_t)code, origin};
    run->count++;
}

/* Canonical decomposition (NFD), without the accents. */
static void strip_accents(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    mark_run run = {0};

    (void)step;
    for (size_t at = 0; at < text.size;) {
        int32_t parts[LONGEST_DECOMPOSITION];
        const utf8proc_ssize_t n_parts = utf8proc_decompose_char(
            sw_char_next(text.bytes, &at), parts, LONGEST_DECOMPOSITION, UTF8PROC_DECOMPOSE, NULL);

        for (utf8proc_ssize_t i = 0; i < n_parts && i < LONGEST_DECOMPOSITION; i++)
            add_decomposed(parts[i], text.origins[at - 1], &run, out);
    }
    flush_marks(&run, out);
    sw_free(run.items);
}

static void lower_case(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    const int32_t dotted_capital_i = 0x130, dot_above = 0x307;

    (void)step;
    for (size_t at = 0; at < text.size;) {
        const int32_t code = sw_char_next(text.bytes, &at);

        sw_traced_add_char(out, sw_char_lower(code), text.origins[at - 1]);
        if (code == dotted_capital_i)
            sw_traced_add_char(out, dot_above, text.origins[at - 1]);
    }
}

static void apply_rules(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    sw_precompiled_apply(&step->rules, text, out);
}

static void replace_spaces(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    for (size_t start = 0, end = 1; start < text.size; start = end++) {
        while (text.bytes[start] == ' ' && end < text.size && text.bytes[end] == ' ')
            end++;
        if (end - start > 1)
            sw_traced_add(out, step->replacement, strlen(step->replacement), text.origins[end - 1]);
        else
            sw_traced_add_slice(out, sw_slice_part(text, start, end));
    }
}

static void strip_ends(const sw_normalizer_step *step, sw_slice text, sw_traced *out)
{
    const size_t start = step->left ? sw_skip_spaces(text.bytes, 0, text.size) : 0;
    const size_t end = step->right ? sw_skip_spaces_back(text.bytes, start, text.size) : text.size;

    sw_traced_add_slice(out, sw_slice_part(text, start, end));
}

/* The count runs on past the room, so that the caller need check only once. */
static void add_step(sw_normalizer *normalizer, bool wanted, sw_normalizer_step step)
{
    if (wanted && normalizer->count < SW_MAX_NORMALIZER_STEPS)
        normalizer->steps[normalizer->count] = step;
    normalizer->count += wanted;
}

/* transformers sets BERT's switches from tokenizer_config.json, whatever tokenizer.json says. */
static void read_bert(const sw_recipe *recipe, const json_object *part, sw_normalizer *normalizer)
{
    const bool overridden = recipe->family == SW_FAMILY_BERT;
    const json_object *source = overridden ? recipe->config : part;
    const bool lower = sw_json_get_bool(source, overridden ? "do_lower_case" : "lowercase", true);
    const bool chinese = sw_json_get_bool(
        source, overridden ? "tokenize_chinese_chars" : "handle_chinese_chars", true);

    add_step(normalizer, sw_json_get_bool(part, "clean_text", true),
             (sw_normalizer_step){.apply = clean});
    add_step(normalizer, chinese, (sw_normalizer_step){.apply = space_out_chinese});
    add_step(normalizer, sw_json_get_bool(source, "strip_accents", lower),
             (sw_normalizer_step){.apply = strip_accents});
    add_step(normalizer, lower, (sw_normalizer_step){.apply = lower_case});
}

static shapwise_status read_step(const json_object *part, sw_arena *arena, sw_normalizer_step *step,
                                 shapwise_error *error)
{
    const char *pattern = sw_json_get_string(sw_json_get(part, "pattern"), "Regex", "");

    if (sw_part_is(part, "Lowercase")) {
        step->apply = lower_case;
    } else if (sw_part_is(part, "Strip")) {
        step->apply = strip_ends;
        step->left = sw_json_get_bool(part, "strip_left", true);
        step->right = sw_json_get_bool(part, "strip_right", true);
    } else if (sw_part_is(part, "Replace") && strcmp(pattern, " {2,}") == 0) {
        const char *content = sw_json_get_string(part, "content", "");

        if (strcmp(content, " ") != 0 && strcmp(content, SW_METASPACE) != 0)
            return sw_unsupported(error, "replacement", content);
        step->apply = replace_spaces;
        step->replacement = *content == ' ' ? " " : SW_METASPACE;
    } else if (sw_part_is(part, "Precompiled")) {
        step->apply = apply_rules;
        return sw_precompiled_read(sw_json_get_string(part, "precompiled_charsmap", ""), arena,
                                   &step->rules, error);
    } else {
        return sw_unsupported(error, "normaliser", sw_json_get_string(part, "type", ""));
    }
    return SHAPWISE_OK;
}

static shapwise_status read_part(const sw_recipe *recipe, const json_object *part, sw_arena *arena,
                                 sw_normalizer *normalizer, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    if (sw_part_is(part, "Sequence")) {
        const json_object *parts = sw_json_get(part, "normalizers");

        for (size_t i = 0; status == SHAPWISE_OK && i < sw_json_length(parts); i++)
            status =
                read_part(recipe, json_object_array_get_idx(parts, i), arena, normalizer, error);
    } else if (sw_part_is(part, "BertNormalizer")) {
        read_bert(recipe, part, normalizer);
    } else if (part) {
        sw_normalizer_step step = {0};

        status = read_step(part, arena, &step, error);
        add_step(normalizer, true, step);
    }
    return status;
}

shapwise_status sw_normalizer_read(const sw_recipe *recipe, sw_arena *arena,
                                   sw_normalizer *normalizer, shapwise_error *error)
{
    const shapwise_status status =
        read_part(recipe, sw_json_get(recipe->pipeline, "normalizer"), arena, normalizer, error);

    if (status == SHAPWISE_OK && normalizer->count > SW_MAX_NORMALIZER_STEPS)
        return sw_unsupported(error, "very long normaliser", "Sequence");

    /* Each would multiply the length of a text. */
    for (size_t i = 0, n_rules = 0; status == SHAPWISE_OK && i < normalizer->count; i++)
        if ((n_rules += normalizer->steps[i].apply == apply_rules) > 1)
            return sw_unsupported(error, "second normaliser", "Precompiled");
    return status;
}

sw_slice sw_normalizer_apply(const sw_normalizer *normalizer, sw_slice text, sw_traced spare[2])
{
    for (size_t i = 0; i < normalizer->count; i++) {
        sw_traced *out = &spare[i % 2];

        sw_traced_clear(out);
        normalizer->steps[i].apply(&normalizer->steps[i], text, out);
        text = sw_traced_slice(out);
    }
    return text;
}
