#include "io/decoder.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

/* Zeros are whole characters in every encoding, so their number shows the size of a unit. */
static size_t measure_unit(iconv_t converter)
{
    char zeros[4] = {0}, text[sizeof zeros], *in = zeros, *out = text;
    size_t left = sizeof zeros, room = sizeof text;

    iconv(converter, &in, &left, &out, &room);
    iconv(converter, NULL, NULL, NULL, NULL);
    return out > text ? sizeof zeros / (size_t)(out - text) : 1;
}

shapwise_status sw_decoder_open(sw_decoder *decoder, const char *encoding, shapwise_error *error)
{
    /* An empty name means the locale's, and a suffix such as //IGNORE would hide damage. */
    const bool plain = *encoding && !strchr(encoding, '/');

    if (plain && (intptr_t)(decoder->converter = iconv_open("UTF-8", encoding)) != -1) {
        decoder->unit = measure_unit(decoder->converter);
        return SHAPWISE_OK;
    }
    if (plain && errno == ENOMEM)
        return sw_no_memory(error);
    return sw_fail(error, SHAPWISE_USAGE,
                   "this system has no encoding \"%.40s\"; give one that `iconv -l` lists, such as "
                   "utf-8, windows-1250 or cp932",
                   encoding);
}

/* Why it stopped, or 0. Without `bytes`, it gives up a letter that waits for an accent. */
static int convert(sw_decoder *decoder, char **bytes, size_t *size, sw_buffer *utf8)
{
    char text[1 << 12], *end = text;
    size_t room = sizeof text;
    const int stop = iconv(decoder->converter, bytes, size, &end, &room) == SIZE_MAX ? errno : 0;

    sw_buffer_add(utf8, text, sizeof text - room);
    return stop;
}

size_t sw_decoder_run(sw_decoder *decoder, const char *bytes, size_t size, bool last,
                      sw_buffer *utf8)
{
    char *rest = (char *)bytes;
    size_t left = size;

    while (left > 0) {
        const int stop = convert(decoder, &rest, &left, utf8);
        const size_t damaged = sw_min_size(decoder->unit, left);

        if (stop == EINVAL && !last)
            break;
        if (stop == 0 || stop == E2BIG)
            continue;

        /* A shell's `echo >>` leaves half a line end, which harms nothing. */
        if (stop != EINVAL || *rest != '\n')
            sw_buffer_add_char(utf8, '\xFF');
        rest += damaged;
        left -= damaged;
    }
    if (last)
        convert(decoder, NULL, NULL, utf8);
    return size - left;
}

void sw_decoder_close(sw_decoder *decoder)
{
    if (decoder->unit)
        iconv_close(decoder->converter);
}
