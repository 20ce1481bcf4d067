#include "base/system/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

shapwise_status sw_decoder_open(const char *encoding, sw_decoder **decoder, shapwise_error *error)
{
    /* An empty name means the locale's, and a suffix such as //IGNORE would hide damage. */
    iconv_t converter = *encoding && !strchr(encoding, '/') ? iconv_open("UTF-8", encoding) : NULL;

    if (!converter || (intptr_t)converter == -1)
        return sw_fail(error, SHAPWISE_USAGE,
                       "this system has no encoding \"%.40s\"; give one that `iconv -l` lists, "
                       "such as utf-8, windows-1250 or cp932",
                       encoding);
    *decoder = (sw_decoder *)converter;
    return SHAPWISE_OK;
}

void sw_decoder_free(sw_decoder *decoder)
{
    if (decoder)
        iconv_close((iconv_t)decoder);
}

sw_decoded sw_decode(sw_decoder *decoder, const char *bytes, size_t size, bool last, char *text)
{
    char *rest = (char *)bytes, *end = text;
    size_t room = 4 * size + 4;
    const bool stopped = iconv((iconv_t)decoder, &rest, &size, &end, &room) == SIZE_MAX;
    const bool broken = stopped && (errno != EINVAL || last);

    if (last) /* gives up a letter that waits for an accent */
        iconv((iconv_t)decoder, NULL, NULL, &end, &room);
    return (sw_decoded){(size_t)(rest - bytes), (size_t)(end - text), broken};
}
