/* Windows has no iconv. It numbers its encodings, and decodes all but UTF-16 and UTF-32. It cannot
 * say where damage begins, so it is given one character at a time. */
#include "base/system/decoder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/system/windows/win32.h"

enum { UTF16LE = 1200, UTF16BE, UTF32LE = 12000, UTF32BE, LONGEST_CHARACTER = 4, NONE = -1 };

struct sw_decoder {
    UINT page;
    bool takes_mark;     /* a byte-order mark at the start says which of LE and BE */
    size_t longest;      /* character, in bytes */
    int32_t single[256]; /* what each byte is by itself, or NONE */
};

/* `name` is in lower case, without hyphens. 0 if it is unknown. */
static UINT page_of(const char *name)
{
    static const struct {
        const char *name;
        UINT page;
    } named[] = {{"utf8", CP_UTF8},    {"utf16", UTF16LE}, {"utf16le", UTF16LE},
                 {"utf16be", UTF16BE}, {"utf32", UTF32LE}, {"utf32le", UTF32LE},
                 {"utf32be", UTF32BE}, {"ascii", 20127},   {"usascii", 20127},
                 {"latin1", 28591},    {"latin2", 28592},  {"latin9", 28605},
                 {"macintosh", 10000}, {"koi8r", 20866},   {"koi8u", 21866},
                 {"shiftjis", 932},    {"sjis", 932},      {"eucjp", 20932},
                 {"gbk", 936},         {"gb2312", 936},    {"gb18030", 54936},
                 {"big5", 950},        {"euckr", 949}},
      numbered[] = {{"windows", 0}, {"cp", 0}, {"ibm", 0}, {"iso8859", 28590}};

    for (size_t i = 0; i < SW_LENGTH(named); i++)
        if (strcmp(name, named[i].name) == 0)
            return named[i].page;
    for (size_t i = 0; i < SW_LENGTH(numbered); i++) {
        const size_t size = strlen(numbered[i].name);
        char *end = NULL;
        const UINT number =
            strncmp(name, numbered[i].name, size) == 0 ? strtoul(name + size, &end, 10) : 0;

        if (number && !*end && numbered[i].page + number > CP_THREAD_ACP) /* not "the locale's" */
            return numbered[i].page + number;
    }
    return 0;
}

static int32_t paired(uint32_t high, uint32_t low)
{
    return IS_SURROGATE_PAIR(high, low)
               ? (int32_t)(0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF))
               : NONE;
}

static uint32_t unit_at(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint32_t unit = 0;

    for (size_t i = 0; i < size; i++)
        unit = unit << 8 | bytes[big_endian ? i : size - 1 - i];
    return unit;
}

static size_t unit_size(UINT page)
{
    return page == UTF16LE || page == UTF16BE ? 2 : page == UTF32LE || page == UTF32BE ? 4 : 0;
}

/* The one character that these bytes are, or NONE. */
static int32_t character_of(UINT page, const uint8_t *bytes, size_t size)
{
    const size_t unit = unit_size(page);
    const bool big_endian = page == UTF16BE || page == UTF32BE;
    wchar_t units[LONGEST_CHARACTER];

    if (unit && size == unit) {
        const int32_t code = (int32_t)unit_at(bytes, unit, big_endian);

        return utf8proc_codepoint_valid(code) ? code : NONE;
    }
    if (unit)
        return size == 2 * unit
                   ? paired(unit_at(bytes, 2, big_endian), unit_at(bytes + 2, 2, big_endian))
                   : NONE;

    const int count = MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, (const char *)bytes,
                                          (int)size, units, LONGEST_CHARACTER);

    /* Windows fills the gaps in its own pages with control characters, which hides damage. */
    if (count == 1 && page >= 874 && page <= 1258 && units[0] >= 0x80 && units[0] < 0xA0)
        return NONE;
    return count == 1 ? units[0] : count == 2 ? paired(units[0], units[1]) : NONE;
}

shapwise_status sw_decoder_open(const char *encoding, sw_decoder **decoder, shapwise_error *error)
{
    char name[32] = "";
    CPINFO about = {.MaxCharSize = LONGEST_CHARACTER};

    for (size_t at = 0, size = 0; encoding[at] && size < sizeof name - 1; at++)
        if (encoding[at] != '-' && encoding[at] != '_')
            name[size++] = (char)tolower((unsigned char)encoding[at]);

    const UINT page = page_of(name);

    /* One that has states, such as ISO-2022, refuses to check its input. */
    if (!unit_size(page) &&
        !(page && GetCPInfo(page, &about) && character_of(page, (const uint8_t *)"a", 1) != NONE))
        return sw_fail(error, SHAPWISE_USAGE,
                       "this system has no encoding \"%.40s\"; give one such as utf-8, "
                       "windows-1250, or cp932 for that code page",
                       encoding);

    sw_decoder *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->page = page;
    made->takes_mark = strcmp(name, "utf16") == 0 || strcmp(name, "utf32") == 0;
    made->longest = sw_min_size(about.MaxCharSize, LONGEST_CHARACTER);
    for (size_t byte = 0; byte < SW_LENGTH(made->single); byte++)
        made->single[byte] = character_of(page, &(uint8_t){(uint8_t)byte}, 1);
    *decoder = made;
    return SHAPWISE_OK;
}

void sw_decoder_free(sw_decoder *decoder)
{
    sw_free(decoder);
}

/* Returns the mark's size, or 0. */
static size_t take_mark(sw_decoder *decoder, const uint8_t *bytes, size_t size)
{
    const size_t unit = unit_size(decoder->page);

    if (!decoder->takes_mark || size < unit)
        return 0;

    const bool big_endian = unit_at(bytes, unit, true) == 0xFEFF;

    decoder->takes_mark = false;
    decoder->page += big_endian;
    return big_endian || unit_at(bytes, unit, false) == 0xFEFF ? unit : 0;
}

sw_decoded sw_decode(sw_decoder *decoder, const char *bytes, size_t size, bool last, char *text)
{
    sw_decoded done = {.taken = take_mark(decoder, (const uint8_t *)bytes, size)};

    while (done.taken < size) {
        const uint8_t *at = (const uint8_t *)bytes + done.taken;
        const size_t most = sw_min_size(size - done.taken, decoder->longest);
        int32_t code = decoder->single[*at];
        size_t length = 1;

        while (code == NONE && length < most)
            code = character_of(decoder->page, at, ++length);
        if (code == NONE) {
            done.broken = last || most == decoder->longest;
            break;
        }
        done.taken += length;
        done.written += (size_t)utf8proc_encode_char(code, (uint8_t *)text + done.written);
    }
    return done;
}
