/* Turning any encoding that iconv knows into UTF-8. */
#ifndef SW_IO_DECODER_H
#define SW_IO_DECODER_H

#include <iconv.h>

#include "base/buffer.h"

typedef struct {
    iconv_t converter;
    size_t unit; /* bytes in a code unit; 0 until it is open */
} sw_decoder;

shapwise_status sw_decoder_open(sw_decoder *decoder, const char *encoding, shapwise_error *error);

/* Appends the whole characters of `bytes`, and returns the size that they took. A damaged character
 * becomes a byte that is invalid in UTF-8, and so does half of one in the `last` piece. */
size_t sw_decoder_run(sw_decoder *decoder, const char *bytes, size_t size, bool last,
                      sw_buffer *utf8);
void sw_decoder_close(sw_decoder *decoder);

#endif
