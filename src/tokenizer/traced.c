#include "tokenizer/traced.h"

#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/utf8.h"

/* Adds the bytes, and returns the place for their origins; NULL if there is nothing to fill. */
static size_t *extend(sw_traced *traced, const char *bytes, size_t size)
{
    const size_t start = traced->text.size;

    if (size == 0 || traced->text.failed)
        return NULL;

    size_t *origins = sw_grow(traced->origins, &traced->capacity, start + size, sizeof *origins);

    if (!origins) {
        traced->text.failed = true;
        return NULL;
    }
    traced->origins = origins;
    sw_buffer_add(&traced->text, bytes, size);
    return origins + start;
}

void sw_traced_add(sw_traced *traced, const char *bytes, size_t size, size_t origin)
{
    size_t *origins = extend(traced, bytes, size);

    for (size_t at = 0; origins && at < size; at++)
        origins[at] = origin;
}

void sw_traced_add_char(sw_traced *traced, int32_t code, size_t origin)
{
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code, bytes);

    sw_traced_add(traced, (const char *)bytes, size, origin);
}

void sw_traced_add_slice(sw_traced *traced, sw_slice slice)
{
    size_t *origins = extend(traced, slice.bytes, slice.size);

    if (origins)
        memcpy(origins, slice.origins, slice.size * sizeof *origins);
}

void sw_traced_add_original(sw_traced *traced, const char *text)
{
    const size_t size = strlen(text);
    size_t *origins = extend(traced, text, size);
    size_t started = 0;

    for (size_t at = 0; origins && at < size; at++) {
        started += !sw_utf8_continues(text[at]);
        origins[at] = started - 1;
    }
}

sw_slice sw_traced_slice(const sw_traced *traced)
{
    static const size_t nowhere = 0;

    if (traced->text.failed || traced->text.size == 0)
        return (sw_slice){"", &nowhere, 0};
    return (sw_slice){traced->text.bytes, traced->origins, traced->text.size};
}

void sw_traced_clear(sw_traced *traced)
{
    sw_buffer_truncate(&traced->text, 0);
}

void sw_traced_free(sw_traced *traced)
{
    sw_buffer_free(&traced->text);
    sw_free(traced->origins);
    *traced = (sw_traced){0};
}

void sw_token_list_add(sw_token_list *list, int32_t id, sw_slice slice, size_t from, size_t to)
{
    sw_token *items = sw_grow(list->items, &list->capacity, list->count + 1, sizeof *items);

    if (!items) {
        list->failed = true;
        return;
    }
    list->items = items;
    items[list->count++] =
        (sw_token){.id = id, .start = slice.origins[from], .end = slice.origins[to - 1] + 1};
}

void *sw_token_list_scratch(sw_token_list *list, size_t count, size_t size)
{
    void *scratch = count <= SIZE_MAX / size
                        ? sw_grow(list->scratch, &list->scratch_size, count * size, 1)
                        : NULL;

    if (scratch)
        list->scratch = scratch;
    else
        list->failed = true;
    return scratch;
}

void sw_token_list_free(sw_token_list *list)
{
    sw_free(list->items);
    sw_free(list->scratch);
    *list = (sw_token_list){0};
}
