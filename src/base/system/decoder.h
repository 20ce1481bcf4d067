/* Text in another encoding, to UTF-8. */
#ifndef SW_BASE_SYSTEM_DECODER_H
#define SW_BASE_SYSTEM_DECODER_H

#include <stdbool.h>

#include "base/error.h"

typedef struct sw_decoder sw_decoder;

/* Takes the names that iconv does. Fails with SHAPWISE_USAGE if the system has no such encoding. */
shapwise_status sw_decoder_open(const char *encoding, sw_decoder **decoder, shapwise_error *error);
void sw_decoder_free(sw_decoder *decoder);

typedef struct {
    size_t taken, written;
    bool broken; /* it stopped at bytes that are not of the encoding */
} sw_decoded;

/* Decodes whole characters into `text`, which has room for four times `size`, and four more. Unless
 * the bytes are the `last`, a character that they only begin is left. */
sw_decoded sw_decode(sw_decoder *decoder, const char *bytes, size_t size, bool last, char *text);

#endif
