#include "formats/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/system/decoder.h"
#include "base/system/process.h"

enum { PIECE_SIZE = 1 << 14, LONGEST_LINE = 256 << 20 };

struct sw_lines {
    FILE *file;
    const char *bytes;    /* the source, if there is no file */
    uint64_t size, taken; /* of the source; the size is 0 if unknown */
    bool ended, remembered;

    sw_decoder *converter; /* NULL for UTF-8, which is only checked */
    bool broken;           /* the converter met bytes that are not of its encoding */
    char piece[PIECE_SIZE];
    size_t waiting; /* bytes of `piece` that are not yet in the window */

    sw_buffer window; /* the text from `window_offset` on */
    uint64_t window_offset;
    sw_place place, held;
    size_t n_holds;

    shapwise_status status; /* of the first failure */
    shapwise_error failure;
    char name[];
};

/* ---- Bytes to text ---- */

shapwise_status sw_lines_status(const sw_lines *lines, shapwise_error *error)
{
    return lines->status ? sw_fail(error, lines->status, "%s", lines->failure.message)
                         : SHAPWISE_OK;
}

static void read_piece(sw_lines *lines)
{
    const size_t room = PIECE_SIZE - lines->waiting;
    char *end = lines->piece + lines->waiting;
    const size_t size = lines->file ? fread(end, 1, room, lines->file)
                                    : sw_min_size(room, lines->size - lines->taken);

    if (!lines->file && size)
        memcpy(end, lines->bytes + lines->taken, size);
    lines->taken += size;
    lines->waiting += size;
    lines->ended = size < room;
    if (lines->file && ferror(lines->file))
        lines->status = sw_fail_io(&lines->failure, "read", lines->name);
}

static void decode_piece(sw_lines *lines)
{
    char text[4 * PIECE_SIZE + 4];

    if (!lines->converter) {
        sw_buffer_add(&lines->window, lines->piece, lines->waiting);
        lines->waiting = 0;
    } else {
        const sw_decoded done =
            sw_decode(lines->converter, lines->piece, lines->waiting, lines->ended, text);

        lines->broken = done.broken;
        lines->waiting -= done.taken;
        sw_buffer_add(&lines->window, text, done.written);
        memmove(lines->piece, lines->piece + done.taken, lines->waiting);
    }
    if (lines->window.failed)
        lines->status = sw_no_memory(&lines->failure);
}

typedef struct {
    const char *bytes;
    size_t size;
    const char *name;
} signature;

static const signature marks[] = {{"\xEF\xBB\xBF", 3, "UTF-8"},    {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                                  {"\0\0\xFE\xFF", 4, "UTF-32BE"}, {"\xFF\xFE", 2, "UTF-16LE"},
                                  {"\xFE\xFF", 2, "UTF-16BE"},     {0}};
static const signature columnar[] = {{"PAR1\x15", 5, "a Parquet file"},
                                     {"ARROW1", 6, "an Arrow file"},
                                     {"\xFF\xFF\xFF\xFF", 4, "an Arrow stream"},
                                     {0}};
static const signature binaries[] = {{"PK\x03\x04", 4, "a spreadsheet or a ZIP archive"},
                                     {"\xD0\xCF\x11\xE0", 4, "a spreadsheet"},
                                     {"\x1F\x8B", 2, "compressed with gzip"},
                                     {"\x28\xB5\x2F\xFD", 4, "compressed with zstd"},
                                     {"\3757zXZ", 5, "compressed with xz"},
                                     {"\x93NUMPY", 6, "a NumPy file"},
                                     {"%PDF-", 5, "a PDF document"},
                                     {0}};

static const char *declared(const sw_lines *lines, const signature *list)
{
    while (list->name &&
           (lines->waiting < list->size || memcmp(lines->piece, list->bytes, list->size) != 0))
        list++;
    return list->name;
}

static shapwise_status start(sw_lines *lines, const char *encoding, shapwise_error *error)
{
    read_piece(lines);

    const char *marked = declared(lines, marks), *binary = declared(lines, binaries);
    const char *arrow = declared(lines, columnar);
    const char *chosen = encoding ? encoding : marked ? marked : "UTF-8";
    const shapwise_status status = strcasecmp(chosen, "UTF-8") == 0
                                       ? SHAPWISE_OK
                                       : sw_decoder_open(chosen, &lines->converter, error);

    if (status != SHAPWISE_OK)
        return status;
    decode_piece(lines);

    const sw_span text = {sw_buffer_text(&lines->window), lines->window.size};
    const char *nul = memchr(text.bytes, '\0', text.size); /* a stray one spoils only its row */

    if (arrow)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is %s, which only the Python package and its command read, by its path "
                       "and never as results; pip install \"shapwise[arrow]\", or give CSV or "
                       "JSON Lines",
                       lines->name, arrow);
    if (binary)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is %s; give plain text, such as CSV or JSON Lines", lines->name, binary);

    /* "UTF-16" and "UTF-32" take the mark away themselves. */
    if (marked && encoding && !lines->status && !sw_span_opens(text, "\uFEFF") &&
        (strncasecmp(encoding, "UTF", 3) != 0 || !lines->converter || marked == marks[0].name))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has the byte-order mark of %s, but --encoding says %s; leave that out, "
                       "or save all inputs in one encoding",
                       lines->name, marked, encoding);
    if (nul && memchr(nul + 1, '\0', sw_min_size(text.size - (size_t)(nul + 1 - text.bytes), 64)))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has NUL characters, so it is not text in this encoding; give plain "
                       "text, or name its encoding, as in --encoding utf-16le",
                       lines->name);
    return sw_lines_status(lines, error);
}

/* Takes over `file`. */
static shapwise_status create(const char *name, FILE *file, const char *bytes, uint64_t size,
                              const char *encoding, sw_lines **lines, shapwise_error *error)
{
    sw_lines *made = sw_calloc(1, sizeof *made + strlen(name) + 1);

    if (!made) {
        if (file && file != stdin)
            (void)fclose(file);
        return sw_no_memory(error);
    }
    made->file = file;
    made->bytes = bytes;
    made->size = size;
    memcpy(made->name, name, strlen(name) + 1);

    const shapwise_status status = start(made, encoding, error);

    if (status == SHAPWISE_OK)
        *lines = made;
    else
        sw_lines_free(made);
    return status;
}

shapwise_status sw_lines_open(const char *path, const char *encoding, sw_lines **lines,
                              shapwise_error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? sw_standard_input() : sw_open_stream(path, SW_OPEN_READ);

    if (!file)
        return sw_fail_io(error, "read", path);

    const sw_file_facts facts = sw_facts_of_descriptor(fileno(file));

    return create(file == stdin ? "standard input" : path, file, NULL,
                  facts.kind == SW_REGULAR_FILE ? facts.size : 0, encoding, lines, error);
}

shapwise_status sw_lines_open_memory(const char *name, const char *bytes, size_t size,
                                     sw_lines **lines, shapwise_error *error)
{
    return create(name, NULL, bytes, size, NULL, lines, error);
}

void sw_lines_remember(sw_lines *lines)
{
    if (lines->file && !lines->remembered)
        sw_file_remember_rows(fileno(lines->file));
    lines->remembered = true;
}

void sw_lines_free(sw_lines *lines)
{
    if (!lines)
        return;
    if (lines->file && lines->file != stdin)
        (void)fclose(lines->file);
    sw_decoder_free(lines->converter);
    sw_buffer_free(&lines->window);
    sw_free(lines);
}

/* ---- Text to lines ---- */

static sw_span unread(const sw_lines *lines)
{
    const size_t at = (size_t)(lines->place.offset - lines->window_offset);

    return (sw_span){sw_buffer_text(&lines->window) + at, lines->window.size - at};
}

/* Forgets what nobody can return to, and takes in another piece. */
static void extend_window(sw_lines *lines)
{
    const uint64_t needed = lines->n_holds ? lines->held.offset : lines->place.offset;
    const size_t spent = (size_t)(needed - lines->window_offset);

    if (spent > lines->window.size / 2) {
        memmove(lines->window.bytes, lines->window.bytes + spent, lines->window.size - spent);
        sw_buffer_truncate(&lines->window, lines->window.size - spent);
        lines->window_offset = needed;
    }
    read_piece(lines);
    decode_piece(lines);
}

/* Brings the next line into the window with all of its line end, and returns its size. */
static size_t find_line(sw_lines *lines)
{
    const uint64_t number = lines->place.lines_before + 1;
    size_t at = 0;

    while (lines->status == SHAPWISE_OK) {
        const sw_span rest = unread(lines);

        while ((at += strcspn(rest.bytes + at, "\r\n")) < rest.size && !rest.bytes[at])
            at++;
        if (at + !lines->broken < rest.size || (lines->ended && !lines->broken))
            break;
        if (lines->broken)
            lines->status =
                sw_fail(&lines->failure, SHAPWISE_INVALID,
                        "line %" PRIu64
                        " is damaged, or in another encoding; mend it, or change --encoding",
                        number);
        else if (at > LONGEST_LINE)
            lines->status = sw_fail(&lines->failure, SHAPWISE_INVALID,
                                    "line %" PRIu64 " is over %d MiB long; give one row a line",
                                    number, LONGEST_LINE >> 20);
        else
            extend_window(lines);
    }
    return at;
}

static bool is_ascii(sw_span text)
{
    unsigned char seen = 0;

    for (size_t i = 0; i < text.size; i++)
        seen |= (unsigned char)text.bytes[i];
    return seen < 0x80;
}

sw_line sw_lines_next(sw_lines *lines)
{
    const size_t size = find_line(lines);
    const sw_span rest = unread(lines);
    sw_line line = {.number = lines->place.lines_before + 1};

    if (lines->status || rest.size == 0 || sw_span_equals(rest, "\x1A")) /* DOS's end mark */
        return line;
    line.text = (sw_span){rest.bytes, size};
    line.end_size = size == rest.size ? 0 : strncmp(rest.bytes + size, "\r\n", 2) == 0 ? 2 : 1;
    lines->place.offset += size + line.end_size;
    lines->place.lines_before++;
    if (is_ascii(line.text))
        return line;
    while (sw_span_opens(line.text, "\uFEFF")) /* on any line, where files were joined */
        line.text = (sw_span){line.text.bytes + 3, line.text.size - 3};
    line.damaged = sw_utf8_valid_size(line.text.bytes, line.text.size) < line.text.size;
    return line;
}

shapwise_status sw_lines_read_file(const char *path, sw_buffer *text, shapwise_error *error)
{
    sw_buffer bytes = {0};
    sw_lines *lines = NULL;
    shapwise_status status = sw_file_read_at_most(path, SW_LARGEST_SIDE_FILE, &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_lines_open_memory(path, bytes.bytes, bytes.size, &lines, error);
    for (sw_line line; lines && (line = sw_lines_next(lines)).text.bytes;) {
        sw_buffer_add(text, line.text.bytes, line.text.size);
        sw_buffer_add_char(text, '\n');
    }
    status = lines ? sw_lines_status(lines, error) : status;
    sw_lines_free(lines);
    if (status == SHAPWISE_OK && !text->failed && strlen(sw_buffer_text(text)) < text->size)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s has a NUL character, which no text holds; remove it", path);
    sw_buffer_free(&bytes);
    return status == SHAPWISE_OK && text->failed ? sw_no_memory(error) : status;
}

sw_place sw_lines_hold(sw_lines *lines)
{
    if (lines->n_holds++ == 0)
        lines->held = lines->place;
    return lines->place;
}

void sw_lines_release(sw_lines *lines, sw_place place)
{
    lines->place = place;
    lines->n_holds--;
}

sw_place sw_lines_place(const sw_lines *lines)
{
    return lines->place;
}

void sw_lines_return(sw_lines *lines, sw_place place)
{
    lines->place = place;
}

const char *sw_lines_name(const sw_lines *lines)
{
    return lines->name;
}

double sw_lines_fraction(const sw_lines *lines)
{
    const uint64_t decoded = lines->window_offset + lines->window.size;

    if (!lines->size || !decoded || lines->taken > lines->size)
        return -1;
    return (double)lines->taken / (double)lines->size *
           ((double)lines->place.offset / (double)decoded);
}

/* ---- JSON Lines ---- */

static bool holds_no_value(sw_span text)
{
    return text.size == 0 || sw_span_opens(text, "#") || sw_span_opens(text, "//") ||
           sw_span_opens(text, "```") || sw_span_equals(text, "[") || sw_span_equals(text, "]");
}

/* What is left of a damaged row still has one of these. */
static bool is_title(sw_span text)
{
    return !memchr(text.bytes, '{', text.size) && !memchr(text.bytes, '}', text.size) &&
           !sw_find_bytes(text.bytes, text.size, "\":", 2) && !sw_span_opens(text, "[");
}

/* Moves to the first object, if only titles stand above it. */
static void skip_titles(sw_lines *lines)
{
    const sw_place start = sw_lines_hold(lines);
    sw_place place;
    sw_span text;

    do {
        place = lines->place;
        text = sw_span_trim(sw_lines_next(lines).text);
    } while (text.bytes && place.lines_before < SW_MOST_TITLES &&
             (holds_no_value(text) || is_title(text)));
    sw_lines_release(lines, sw_span_opens(text, "{") ? place : start);
}

shapwise_status sw_json_lines_next(sw_lines *lines, sw_line *line, shapwise_error *error)
{
    if (!lines->place.lines_before)
        skip_titles(lines);
    do {
        *line = sw_lines_next(lines);
        line->text = sw_span_trim(line->text);
    } while (line->text.bytes && holds_no_value(line->text));
    line->text.size -=
        line->text.bytes && line->text.size > 1 && line->text.bytes[line->text.size - 1] == ',';
    return sw_lines_status(lines, error);
}
