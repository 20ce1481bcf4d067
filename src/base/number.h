/* Numbers to and from text, with a decimal point whatever the process's locale. */
#ifndef SW_BASE_NUMBER_H
#define SW_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum { SW_NUMBER_SIZE = 32 };

/* Reads all `size` bytes as a decimal number, an infinity or NaN, correctly rounded. */
bool sw_number_parse(const char *bytes, size_t size, double *number);

/* Writes text that reads back as exactly `number`, and returns its length. */
size_t sw_number_format(double number, char text[SW_NUMBER_SIZE]);

#endif
