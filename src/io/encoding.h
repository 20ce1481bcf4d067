/* Recognising the encodings that people's files come in, and turning them into UTF-8. */
#ifndef SW_IO_ENCODING_H
#define SW_IO_ENCODING_H

#include "base/buffer.h"

typedef struct {
    size_t unit; /* bytes in a code unit: 1, 2 (UTF-16) or 4 (UTF-32) */
    bool big_endian;
} sw_encoding;

/* From a file's first bytes: its byte-order mark, or else the zeros that wide encodings put beside
 * ASCII. */
sw_encoding sw_encoding_detect(const char *bytes, size_t size);

/* What a file that is not text is, such as "a Parquet file"; otherwise NULL. */
const char *sw_encoding_binary_kind(const char *bytes, size_t size);

/* Appends the whole characters of UTF-16 or UTF-32 text, and returns the bytes that they took.
 * A damaged character becomes a byte that is invalid in UTF-8. */
size_t sw_decode_wide(sw_encoding encoding, const char *bytes, size_t size, sw_buffer *utf8);
void sw_decode_windows_1252(const char *bytes, size_t size, sw_buffer *utf8);

/* Whether bytes that are not all UTF-8 read as Western text in Windows-1252, rather than as damaged
 * UTF-8 or as another script's encoding. */
bool sw_looks_like_windows_1252(const char *bytes, size_t size);

#endif
