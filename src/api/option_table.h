/* Every option: its name, its help, and where its value goes. */
#ifndef SW_API_OPTION_TABLE_H
#define SW_API_OPTION_TABLE_H

#include "core/options.h"

typedef enum {
    SW_OPTION_SWITCH,   /* bool */
    SW_OPTION_COUNT,    /* uint64_t, from `least` to `most` */
    SW_OPTION_NUMBER,   /* double, strictly between `least` and `most` */
    SW_OPTION_TEXT,     /* const char *: any text, or one of the choices */
    SW_OPTION_REPEATED, /* sw_strings: each use adds its value */
    SW_OPTION_LIST      /* sw_strings: each use adds its comma-separated values */
} sw_option_type;

typedef struct {
    shapwise_option_info info;
    sw_option_type type;
    size_t offset; /* in shapwise_options */
    double least, most;
} sw_option;

/* NULL if there is no such option. `_` may stand for `-`. */
const sw_option *sw_option_find(const char *name);

#endif
