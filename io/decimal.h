/* Numbers as text, always with a decimal point, whatever locale the host program has set. */
#pragma once

/* As strtod. */
double decimal_parse(const char *text, char **end);

typedef struct {
    char text[32];
} decimal;

/* A finite value, with just enough digits to read back as the same double, or `single` float. */
decimal decimal_format(double value, bool single);
