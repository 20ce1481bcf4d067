/* Recognising the encodings that people's files come in. */
#ifndef SW_IO_ENCODING_H
#define SW_IO_ENCODING_H

#include <stdbool.h>
#include <stddef.h>

/* The encoding that a file's byte-order mark names; NULL if it has none. */
const char *sw_encoding_marked(const char *bytes, size_t size);

/* UTF-16 without a mark shows in the zeros that it puts beside ASCII; otherwise NULL. */
const char *sw_encoding_wide(const char *bytes, size_t size);

/* What a file that is not text is, such as "a Parquet file"; otherwise NULL. Zeros are no
 * sign of that in a `wide` encoding. */
const char *sw_encoding_binary_kind(const char *bytes, size_t size, bool wide);

/* Whether bytes that are not all UTF-8 read as Western text in Windows-1252, rather than as damaged
 * UTF-8 or as another script's or region's encoding. */
bool sw_looks_like_windows_1252(const char *bytes, size_t size);

#endif
