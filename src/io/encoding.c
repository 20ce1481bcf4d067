#include "io/encoding.h"

#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"

enum { FIRST_LETTER = 0xC0, SHARP_S = 0xDF, PROBE_SIZE = 256 };

/* Windows-1252's 0x80 to 0x9F; 0 where it has no character. The rest equals Unicode. */
static const uint16_t windows_extras[32] = {
    0x20AC, 0,      0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
    0x2039, 0x0152, 0,      0x017D, 0,      0,      0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
    0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0,      0x017E, 0x0178};

static bool starts_with(const char *bytes, size_t size, const char *start, size_t start_size)
{
    return size >= start_size && memcmp(bytes, start, start_size) == 0;
}

sw_encoding sw_encoding_detect(const char *bytes, size_t size)
{
    const size_t pairs = sw_min_size(size, PROBE_SIZE) / 2;
    size_t zeros[2] = {0};

    if (starts_with(bytes, size, "\xFF\xFE\0\0", 4) || starts_with(bytes, size, "\0\0\xFE\xFF", 4))
        return (sw_encoding){4, bytes[0] == 0};
    if (starts_with(bytes, size, "\xFF\xFE", 2) || starts_with(bytes, size, "\xFE\xFF", 2))
        return (sw_encoding){2, bytes[0] == '\xFE'};
    for (size_t i = 0; i < 2 * pairs; i++)
        zeros[i % 2] += bytes[i] == 0;
    for (size_t side = 0; side < 2; side++)
        if (zeros[side] > 1 + pairs / 4 && zeros[side] > 3 * zeros[1 - side])
            return (sw_encoding){2, side == 0};
    return (sw_encoding){1, false};
}

const char *sw_encoding_binary_kind(const char *bytes, size_t size)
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
    return zeros > 4 && sw_encoding_detect(bytes, size).unit == 1 ? "not text" : NULL;
}

static void add_character(sw_buffer *utf8, uint32_t code)
{
    utf8proc_uint8_t bytes[4];

    if (code > 0x10FFFF || !utf8proc_codepoint_valid((utf8proc_int32_t)code))
        sw_buffer_add_char(utf8, '\xFF');
    else
        sw_buffer_add(utf8, bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
}

static uint32_t unit_at(sw_encoding encoding, const char *bytes)
{
    uint32_t unit = 0;

    for (size_t i = 0; i < encoding.unit; i++)
        unit = unit << 8 | (unsigned char)bytes[encoding.big_endian ? i : encoding.unit - 1 - i];
    return unit;
}

size_t sw_decode_wide(sw_encoding encoding, const char *bytes, size_t size, sw_buffer *utf8)
{
    size_t at = 0;

    for (; size - at >= encoding.unit; at += encoding.unit) {
        uint32_t code = unit_at(encoding, bytes + at);

        if (encoding.unit == 2 && code >> 10 == 0xD800 >> 10) {
            if (size - at < 4)
                break;

            const uint32_t second = unit_at(encoding, bytes + at + 2);

            if (second >> 10 == 0xDC00 >> 10) {
                code = 0x10000 + ((code & 0x3FF) << 10 | (second & 0x3FF));
                at += 2;
            }
        }
        add_character(utf8, code);
    }
    return at;
}

static uint32_t from_windows(unsigned char byte)
{
    if (byte < 0x80 || byte >= 0xA0)
        return byte;
    return windows_extras[byte - 0x80] ? windows_extras[byte - 0x80] : UINT32_MAX;
}

void sw_decode_windows_1252(const char *bytes, size_t size, sw_buffer *utf8)
{
    for (size_t at = 0; at < size; at++)
        add_character(utf8, from_windows((unsigned char)bytes[at]));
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
    const bool inside_word = is_ascii_letter(before) || is_ascii_letter(after);
    const bool capital = run[0] >= FIRST_LETTER && run[0] < SHARP_S && run[0] != 0xD7;
    size_t letters = 0;

    for (size_t i = 0; i < size; i++) {
        if (run[i] == 0xFF || from_windows(run[i]) == UINT32_MAX)
            return false;
        letters += run[i] >= FIRST_LETTER;
        if (!inside_word && run[i] >= FIRST_LETTER && !strchr(whole_words, run[i]))
            return false;
    }
    if (capital && before >= 'a' && before <= 'z')
        return false;
    return size <= 5 && letters <= (inside_word ? 3 : 1);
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
    return western > 2 * strange + 10 * utf8;
}
