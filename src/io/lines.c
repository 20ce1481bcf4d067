#include "io/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "io/decoder.h"
#include "io/encoding.h"

enum { PIECE_SIZE = 1 << 14, ENCODING_SAMPLE = 1 << 18, LONGEST_LINE = 256 << 20 };

struct sw_lines {
    char *name;
    FILE *file; /* NULL when reading `memory` */
    const char *memory;
    uint64_t size, taken; /* of the source; the size is 0 if unknown */
    bool ended;

    bool decided;       /* ASCII settles nothing, so the first line with other bytes may decide */
    sw_decoder whole;   /* open for a file whose encoding is known from its start */
    sw_decoder western; /* open once a file has turned out to be in Windows-1252 */
    char piece[PIECE_SIZE];
    size_t waiting; /* bytes of `piece` that are not yet in the window */

    sw_buffer window; /* the text from `window_offset` on */
    uint64_t window_offset;
    sw_place place, held;
    size_t n_holds;
    sw_buffer recoded;
};

static shapwise_status read_piece(sw_lines *lines, shapwise_error *error)
{
    const size_t room = PIECE_SIZE - lines->waiting;
    size_t size;

    if (lines->file) {
        size = fread(lines->piece + lines->waiting, 1, room, lines->file);
        if (ferror(lines->file))
            return sw_fail_io(error, "read", lines->name);
    } else if ((size = sw_min_size(room, lines->size - lines->taken))) {
        memcpy(lines->piece + lines->waiting, lines->memory + lines->taken, size);
    }
    lines->taken += size;
    lines->waiting += size;
    lines->ended = size < room;
    return SHAPWISE_OK;
}

static shapwise_status decode_piece(sw_lines *lines, shapwise_error *error)
{
    size_t used = lines->waiting;

    if (lines->whole.unit)
        used = sw_decoder_run(&lines->whole, lines->piece, used, lines->ended, &lines->window);
    else
        sw_buffer_add(&lines->window, lines->piece, used);
    lines->waiting -= used;
    memmove(lines->piece, lines->piece + used, lines->waiting);
    return lines->window.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static sw_span unread(const sw_lines *lines)
{
    const size_t at = (size_t)(lines->place.offset - lines->window_offset);

    return (sw_span){sw_buffer_text(&lines->window) + at, lines->window.size - at};
}

/* Forgets what nobody can return to, and takes in another piece. */
static shapwise_status extend_window(sw_lines *lines, shapwise_error *error)
{
    const uint64_t needed = lines->n_holds ? lines->held.offset : lines->place.offset;
    const size_t spent = (size_t)(needed - lines->window_offset);

    if (spent > lines->window.size / 2) {
        memmove(lines->window.bytes, lines->window.bytes + spent, lines->window.size - spent);
        sw_buffer_truncate(&lines->window, lines->window.size - spent);
        lines->window_offset = needed;
    }

    const shapwise_status status = read_piece(lines, error);

    return status == SHAPWISE_OK ? decode_piece(lines, error) : status;
}

/* A byte-order mark counts for more than the caller's word, which may be about another file. */
static shapwise_status choose_encoding(sw_lines *lines, const char *encoding, shapwise_error *error)
{
    const char *marked = sw_encoding_marked(lines->piece, lines->waiting);

    encoding = marked     ? marked
               : encoding ? encoding
                          : sw_encoding_wide(lines->piece, lines->waiting);
    lines->decided = encoding != NULL;
    return encoding && strcasecmp(encoding, "UTF-8") != 0
               ? sw_decoder_open(&lines->whole, encoding, error)
               : SHAPWISE_OK;
}

static shapwise_status start(sw_lines *lines, const char *encoding, shapwise_error *error)
{
    shapwise_status status = read_piece(lines, error);

    if (status == SHAPWISE_OK)
        status = choose_encoding(lines, encoding, error);

    const char *kind = sw_encoding_binary_kind(lines->piece, lines->waiting, lines->whole.unit > 1);

    if (status == SHAPWISE_OK && kind)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is %s; give plain text, such as CSV or JSON Lines", lines->name, kind);
    return status == SHAPWISE_OK ? decode_piece(lines, error) : status;
}

static sw_lines *create(const char *name)
{
    sw_lines *lines = sw_calloc(1, sizeof *lines);

    if (lines && (lines->name = sw_strdup(name)))
        return lines;
    sw_free(lines);
    return NULL;
}

static shapwise_status hand_over(sw_lines *made, shapwise_status status, sw_lines **lines)
{
    if (status == SHAPWISE_OK)
        *lines = made;
    else
        sw_lines_free(made);
    return status;
}

shapwise_status sw_lines_open(const char *path, const char *encoding, sw_lines **lines,
                              shapwise_error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    sw_lines *made = create(standard ? "standard input" : path);
    struct stat facts;

    if (!made)
        return sw_no_memory(error);
    made->file = standard ? stdin : fopen(path, "rbe");
    if (!made->file)
        return hand_over(made, sw_fail_io(error, "read", path), lines);
    if (fstat(fileno(made->file), &facts) == 0 && S_ISREG(facts.st_mode))
        made->size = (uint64_t)facts.st_size;
    return hand_over(made, start(made, encoding, error), lines);
}

shapwise_status sw_lines_open_memory(const char *name, const char *bytes, size_t size,
                                     sw_lines **lines, shapwise_error *error)
{
    sw_lines *made = create(name);

    if (!made)
        return sw_no_memory(error);
    made->memory = bytes;
    made->size = size;
    return hand_over(made, start(made, NULL, error), lines);
}

/* Finds the size of the next line, and brings it into the window with all of its line end. */
static shapwise_status find_line(sw_lines *lines, size_t *size, shapwise_error *error)
{
    for (size_t at = 0;;) {
        const sw_span rest = unread(lines);

        while ((at += strcspn(rest.bytes + at, "\r\n")) < rest.size && !rest.bytes[at])
            at++;
        if (at + 1 < rest.size || lines->ended) {
            *size = at;
            return SHAPWISE_OK;
        }
        if (at > LONGEST_LINE)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s: line %" PRIu64 " is over %d MiB long; give one row a line",
                           lines->name, lines->place.lines_before + 1, LONGEST_LINE >> 20);

        const shapwise_status status = extend_window(lines, error);

        if (status != SHAPWISE_OK)
            return status;
    }
}

/* Chooses the encoding of a file whose next line is the first that is not ASCII. */
static shapwise_status decide_encoding(sw_lines *lines, size_t line_size, shapwise_error *error)
{
    const size_t wanted = line_size + ENCODING_SAMPLE;
    shapwise_status status = SHAPWISE_OK;

    while (status == SHAPWISE_OK && !lines->ended && unread(lines).size < wanted)
        status = extend_window(lines, error);

    const sw_span rest = unread(lines);

    lines->decided = true;
    if (status == SHAPWISE_OK &&
        sw_looks_like_windows_1252(rest.bytes, sw_min_size(rest.size, wanted)))
        status = sw_decoder_open(&lines->western, "WINDOWS-1252", error);
    return status;
}

/* Joined files can mix encodings. These first bytes of UTF-8 are no accident of Western text. */
static bool is_surely_utf8(sw_span text)
{
    return sw_utf8_valid_size(text.bytes, text.size) == text.size &&
           (memchr(text.bytes, '\xC2', text.size) || memchr(text.bytes, '\xC3', text.size) ||
            memchr(text.bytes, '\xE2', text.size) || memchr(text.bytes, '\xF0', text.size));
}

static bool is_ascii(sw_span text)
{
    unsigned char seen = 0;

    for (size_t i = 0; i < text.size; i++)
        seen |= (unsigned char)text.bytes[i];
    return seen < 0x80;
}

static shapwise_status decode_line(sw_lines *lines, sw_line *line, shapwise_error *error)
{
    if (lines->western.unit && !is_surely_utf8(line->text)) {
        sw_buffer_truncate(&lines->recoded, 0);
        sw_decoder_run(&lines->western, line->text.bytes, line->text.size, true, &lines->recoded);
        if (lines->recoded.failed)
            return sw_no_memory(error);
        line->text = (sw_span){lines->recoded.bytes, lines->recoded.size};
    }

    /* Any line may start with a byte-order mark, where files were joined. */
    while (line->text.size >= 3 && memcmp(line->text.bytes, "\uFEFF", 3) == 0)
        line->text = (sw_span){line->text.bytes + 3, line->text.size - 3};
    line->damaged = sw_utf8_valid_size(line->text.bytes, line->text.size) < line->text.size;
    return SHAPWISE_OK;
}

shapwise_status sw_lines_next(sw_lines *lines, sw_line *line, shapwise_error *error)
{
    size_t size = 0;
    shapwise_status status = find_line(lines, &size, error);
    const bool ascii = is_ascii((sw_span){unread(lines).bytes, size});

    if (status == SHAPWISE_OK && !ascii && !lines->decided)
        status = decide_encoding(lines, size, error);

    const sw_span rest = unread(lines);

    *line = (sw_line){.number = lines->place.lines_before + 1};
    if (status != SHAPWISE_OK || rest.size == 0 ||
        sw_span_equals(rest, "\x1A")) /* DOS's end mark */
        return status;

    const bool crlf = rest.bytes[size] == '\r' && rest.bytes[size + 1] == '\n';

    line->text = (sw_span){rest.bytes, size};
    lines->place.offset += size + (size < rest.size) + crlf;
    lines->place.lines_before++;
    return ascii ? SHAPWISE_OK : decode_line(lines, line, error);
}

shapwise_status sw_lines_read_file(const char *path, sw_buffer *text, shapwise_error *error)
{
    sw_buffer bytes = {0};
    sw_lines *lines = NULL;
    sw_line line;
    shapwise_status status = sw_file_read_at_most(path, SW_LARGEST_SIDE_FILE, &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_lines_open_memory(path, bytes.bytes, bytes.size, &lines, error);
    while (status == SHAPWISE_OK && (status = sw_lines_next(lines, &line, error)) == SHAPWISE_OK &&
           line.text.bytes) {
        sw_buffer_add(text, line.text.bytes, line.text.size);
        sw_buffer_add_char(text, '\n');
    }
    sw_lines_free(lines);
    sw_buffer_free(&bytes);
    return status == SHAPWISE_OK && text->failed ? sw_no_memory(error) : status;
}

sw_place sw_lines_hold(sw_lines *lines)
{
    if (lines->n_holds++ == 0)
        lines->held = lines->place;
    return lines->place;
}

void sw_lines_release(sw_lines *lines)
{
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

void sw_lines_free(sw_lines *lines)
{
    if (!lines)
        return;
    if (lines->file && lines->file != stdin)
        (void)fclose(lines->file);
    sw_decoder_close(&lines->whole);
    sw_decoder_close(&lines->western);
    sw_buffer_free(&lines->window);
    sw_buffer_free(&lines->recoded);
    sw_free(lines->name);
    sw_free(lines);
}
