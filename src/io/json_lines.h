/* JSON Lines as people save it. */
#ifndef SW_IO_JSON_LINES_H
#define SW_IO_JSON_LINES_H

#include "io/lines.h"

/* The next line with a value, trimmed. It passes over blank lines, titles above the first line of
 * JSON, comments, Markdown's fences, and the brackets and commas of an array of one item a line. */
shapwise_status sw_json_lines_next(sw_lines *lines, sw_line *line, shapwise_error *error);

#endif
