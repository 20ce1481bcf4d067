#include "report/csv_cell.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "report/glyph.h"

/* Spreadsheets run a cell that starts with one of these, also in its full-width form. */
static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    const sw_span bare = sw_span_trim(sw_span_of(text));
    double number;

    if (*text == '\t')
        return true;
    for (size_t i = 0; bare.size && i < SW_LENGTH(signs); i++)
        if (*bare.bytes == *signs[i] && strncmp(bare.bytes, signs[i], strlen(signs[i])) == 0)
            return !sw_number_parse(bare.bytes, bare.size, &number) || !isfinite(number);
    return false;
}

static void add_escaped(sw_buffer *csv, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const char *plain = text;

        while ((*text >= ' ' && *text <= '~' && *text != '"') || *text == '\n' || *text == '\t')
            text++;
        sw_buffer_add(csv, plain, (size_t)(text - plain));
        if (*text == '"') {
            sw_buffer_add_text(csv, "\"\"");
            text++;
        } else if (*text) {
            const sw_glyph glyph = sw_glyph_at(text, (size_t)(end - text));

            sw_glyph_put(csv, &glyph, text);
            text += glyph.size;
        }
    }
}

void sw_csv_text(sw_buffer *csv, const char *text)
{
    if (!text)
        text = "";

    /* In some countries spreadsheets split at semicolons. */
    const bool quoted = strpbrk(text, ",;\"\n\t") != NULL;

    sw_buffer_add(csv, "\"", quoted);
    sw_buffer_add(csv, "'", starts_formula(text));
    add_escaped(csv, text);
    sw_buffer_add_text(csv, quoted ? "\"," : ",");
}

void sw_csv_number(sw_buffer *csv, double number)
{
    char text[SW_NUMBER_SIZE];
    const size_t size = isnan(number) ? 0 : sw_number_format(number, text);

    text[size] = ',';
    sw_buffer_add(csv, text, size + 1);
}

void sw_csv_value(sw_buffer *csv, const shapwise_value *value)
{
    const shapwise_type type = shapwise_value_type(value);
    sw_buffer json = {0};

    if (type != SHAPWISE_TYPE_NULL && type != SHAPWISE_TYPE_STRING)
        sw_value_write(value, &json);
    sw_csv_text(csv, json.bytes ? json.bytes : shapwise_value_text(value, NULL));
    csv->failed |= json.failed;
    sw_buffer_free(&json);
}

void sw_csv_end_line(sw_buffer *csv)
{
    if (csv->size && !csv->failed)
        csv->bytes[csv->size - 1] = '\n';
}
