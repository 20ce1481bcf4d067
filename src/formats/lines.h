/* A text file's lines as UTF-8, streamed: whatever its line ends, also from a pipe. */
#ifndef SW_FORMATS_LINES_H
#define SW_FORMATS_LINES_H

#include "base/memory.h"
#include "base/utf8.h"

enum { SW_MOST_TITLES = 40 }; /* lines above a file's header, or its first object */

#define SW_NOT_UTF8 "it is not valid UTF-8; name its encoding, as in --encoding windows-1252"

typedef struct sw_lines sw_lines;

typedef struct {
    sw_span text;    /* without its line end; `bytes` is NULL at the end of the input */
    size_t end_size; /* of the line end, which follows `text` */
    uint64_t number; /* from 1 */
    bool damaged;    /* it is not valid UTF-8 */
} sw_line;

/* A place between two lines. */
typedef struct {
    uint64_t offset, lines_before;
} sw_place;

/* "-" is standard input. Refuses a file that is not text. Without an `encoding`, it is what a
 * byte-order mark declares, or else UTF-8. */
shapwise_status sw_lines_open(const char *path, const char *encoding, sw_lines **lines,
                              shapwise_error *error);

/* `name` is for messages. `bytes` must outlive the result. */
shapwise_status sw_lines_open_memory(const char *name, const char *bytes, size_t size,
                                     sw_lines **lines, shapwise_error *error);

/* The line lives until the next call. After a failure the input seems to have ended, so that much
 * reading needs one check of its status. */
sw_line sw_lines_next(sw_lines *lines);
shapwise_status sw_lines_status(const sw_lines *lines, shapwise_error *error);

/* The next line of JSON Lines, trimmed. It passes over blank lines, titles above the first object,
 * comments, Markdown's fences, and the brackets and commas of an array of one item a line. */
shapwise_status sw_json_lines_next(sw_lines *lines, sw_line *line, shapwise_error *error);

/* Appends a whole file of settings or names, as UTF-8 with LF. */
shapwise_status sw_lines_read_file(const char *path, sw_buffer *text, shapwise_error *error);

/* To look ahead: everything from the first place that is held stays in memory, until each hold has
 * been released. Reading then goes on at `place`. */
sw_place sw_lines_hold(sw_lines *lines);
void sw_lines_release(sw_lines *lines, sw_place place);
sw_place sw_lines_place(const sw_lines *lines);
void sw_lines_return(sw_lines *lines, sw_place place);

/* Marks the file as an input, which no output may replace. Call it once the file has proved
 * readable. */
void sw_lines_remember(sw_lines *lines);

/* The path, or "standard input". */
const char *sw_lines_name(const sw_lines *lines);

/* The share that has been read, or -1 if the size is unknown. */
double sw_lines_fraction(const sw_lines *lines);
void sw_lines_free(sw_lines *lines);

#endif
