/* What the parts of a report share: strings from anywhere, written so that they stay text. */
#pragma once

#include "cli/report/report.h"

/* As put_safe, but it also spells out what has no shape, as in \u200b. Returns the columns taken.
 * With a nullptr page it only measures. */
size_t put_visible(page *p, str text);

/* The same, as the content of an element or a quoted attribute, in HTML or XML. */
void put_markup(page *p, str text);

/* The same in HTML's running text, where what is spelt out is set apart from its neighbours. */
void put_prose(page *p, str text);

/* A heading goes into the text only once a paragraph or a table follows it. */
void begin_text_block(report *r);

/* Where the report remembers its failure. */
static inline error *failure_of(report *r)
{
    return &r->text.failure;
}

const char *report_vformat(report *r, const char *format, va_list args);

/* Declares `name`, the string that a variadic function was asked to format. */
#define FORMATTED(name, r, format)                        \
    va_list args;                                         \
    va_start(args, format);                               \
    const char *(name) = report_vformat(r, format, args); \
    va_end(args)
