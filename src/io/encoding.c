#include "io/encoding.h"

#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    FIRST_SYMBOL = 0xA0,
    FIRST_LETTER = 0xC0,
    SHARP_S = 0xDF,
    PROBE_SIZE = 256,
    BYTES_A_SPACE = 1024
};

static bool starts_with(const char *bytes, size_t size, const char *start, size_t start_size)
{
    return size >= start_size && memcmp(bytes, start, start_size) == 0;
}

const char *sw_encoding_marked(const char *bytes, size_t size)
{
    static const struct {
        const char *mark;
        size_t size;
        const char *name;
    } marks[] = {{"\xEF\xBB\xBF", 3, "UTF-8"},
                 {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};

    for (size_t i = 0; i < SW_LENGTH(marks); i++)
        if (starts_with(bytes, size, marks[i].mark, marks[i].size))
            return marks[i].name;
    return NULL;
}

/* `side` is the place of the zero in a unit. Other scripts have it only in spaces and line ends. */
static size_t count_wide_spaces(const char *bytes, size_t size, size_t side)
{
    size_t count = 0;

    for (size_t at = 0; at + 1 < size; at += 2)
        count += !bytes[at + side] && (bytes[at + !side] == ' ' || bytes[at + !side] == '\n');
    return count;
}

const char *sw_encoding_wide(const char *bytes, size_t size)
{
    const size_t pairs = sw_min_size(size, PROBE_SIZE) / 2;
    const size_t spaces[] = {count_wide_spaces(bytes, size, 0), count_wide_spaces(bytes, size, 1)};
    size_t zeros[2] = {0};

    for (size_t i = 0; i < 2 * pairs; i++)
        zeros[i % 2] += bytes[i] == 0;
    for (size_t side = 0; side < 2; side++)
        if ((zeros[side] > 1 + pairs / 4 && zeros[side] > 3 * zeros[!side]) ||
            spaces[side] > 1 + size / BYTES_A_SPACE + 3 * spaces[!side])
            return side ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

const char *sw_encoding_binary_kind(const char *bytes, size_t size, bool wide)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {{"PK\x03\x04", "a spreadsheet or a ZIP archive"},
                 {"\xD0\xCF\x11\xE0", "a spreadsheet"},
                 {"\x1F\x8B", "compressed with gzip"},
                 {"\x28\xB5\x2F\xFD", "compressed with zstd"},
                 {"\3757zXZ", "compressed with xz"},
                 {"PAR1\x15", "a Parquet file"},
                 {"ARROW1", "an Arrow file"},
                 {"\x93NUMPY", "a NumPy file"},
                 {"\x80\x04\x95", "a pickle"},
                 {"\x80\x05\x95", "a pickle"},
                 {"\x89PNG", "a picture"},
                 {"%PDF-", "a PDF document"}};
    size_t zeros = 0;

    for (size_t i = 0; i < SW_LENGTH(kinds); i++)
        if (starts_with(bytes, size, kinds[i].magic, strlen(kinds[i].magic)))
            return kinds[i].kind;
    for (size_t i = 0; i < sw_min_size(size, PROBE_SIZE); i++)
        zeros += bytes[i] == 0;
    return zeros > 4 && !wide ? "not text" : NULL;
}

static bool is_ascii_letter(unsigned char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* Western text has its accented letters a few at a time, among plain ones. */
static bool is_western(const unsigned char *run, size_t size, unsigned char before,
                       unsigned char after)
{
    static const char whole_words[] = "\xC0\xC1\xC5\xC8\xC9\xD8\xE0\xE1\xE5\xE8\xE9\xED\xF3\xF4\xF6"
                                      "\xF8\xD7\xF7";
    static const char unassigned[] = "\x81\x8D\x8F\x90\x9D", low_capitals[] = "\x8A\x8C\x8E\x9F";
    const bool inside_word = is_ascii_letter(before) || is_ascii_letter(after);
    const bool capital = (run[0] >= FIRST_LETTER && run[0] < SHARP_S && run[0] != 0xD7) ||
                         strchr(low_capitals, run[0]);
    size_t letters = 0;

    for (size_t i = 0; i < size; i++) {
        if (run[i] == 0xFF || strchr(unassigned, run[i]))
            return false;
        letters += run[i] >= FIRST_LETTER;
        if (!inside_word && run[i] >= FIRST_LETTER && !strchr(whole_words, run[i]))
            return false;
    }
    if (capital && before >= 'a' && before <= 'z')
        return false;
    return size <= 5 && letters <= (inside_word ? 3 : 1);
}

static bool has_any(const bool seen[256], const char *bytes)
{
    while (*bytes && !seen[(unsigned char)*bytes])
        bytes++;
    return *bytes;
}

/* A symbol does so inside a word or, unless it opens a Spanish question, at a word's start. */
static bool stands_as_letter(const unsigned char *data, size_t size, size_t at)
{
    if (data[at] < FIRST_SYMBOL || data[at] >= FIRST_LETTER)
        return true;
    return at > 0 && at + 1 < size && is_ascii_letter(data[at + 1]) &&
           (is_ascii_letter(data[at - 1]) || (data[at - 1] == ' ' && data[at] != 0xBF));
}

/* Windows-1250 and -1254 have their letters where Windows-1252 has other letters, or symbols. Read
 * as that, their words hold a mix that no Western language has. */
static bool is_eastern(const unsigned char *data, size_t size)
{
    static const struct {
        const char *one, *other;
    } mixes[] = {{"\xB3\xB9\xBE\xBF", "\xB3\xB9\xBE\xBF"}, /* Polish, Slovak: ł ą ľ ż */
                 {"\xE8\xEC\xF8\xF9", "\x9A\x9E\xFD"}, /* Czech, Croatian: č ě ř ů, with š ž ý */
                 {"\xFB", "\xE1"},                     /* Hungarian: ű with á */
                 {"\xBA\xFE", "\xE3"},                 /* Romanian: ş ţ with ă */
                 {"\xF0\xFD\xFE", "\xE7\xFC"}};        /* Turkish: ğ ı ş with ç ü */

    /* Those languages hardly use these bytes: à å ò in Windows-1252. */
    static const char western[] = "\xE0\xE5\xF2";
    bool seen[256] = {0};

    for (size_t at = 0; at < size; at++)
        seen[data[at]] |= stands_as_letter(data, size, at);
    for (size_t i = 0; i < SW_LENGTH(mixes); i++)
        if (has_any(seen, mixes[i].one) && has_any(seen, mixes[i].other))
            return !has_any(seen, western);
    return false;
}

bool sw_looks_like_windows_1252(const char *bytes, size_t size)
{
    const unsigned char *data = (const unsigned char *)bytes;
    size_t western = 0, strange = 0, utf8 = 0;

    for (size_t at = 0, end; at < size; at = end + 1) {
        utf8proc_int32_t code;

        for (end = at; end < size && data[end] >= 0x80;)
            end++;
        if (end == at)
            continue;
        if (data[at] != SHARP_S &&
            utf8proc_iterate(data + at, (utf8proc_ssize_t)(end - at), &code) > 0)
            utf8++;
        else if (is_western(data + at, end - at, at ? data[at - 1] : 0, end < size ? data[end] : 0))
            western++;
        else
            strange++;
    }
    /* A few pairs are valid UTF-8 by chance; a sharp s before a closing quote always is. */
    return western > 2 * strange + 10 * utf8 && !is_eastern(data, size);
}
