/* Which of a table's columns hold the text and the label. */
#pragma once

#include "io/layout.h"

/* Names that need no flag. The first of each list wins over the others. */
#define TEXT_COLUMN_NAMES                                                                    \
    "text,texts,sentence,review,review text,review_text,content,comment,comment_text,tweet," \
    "message,body,document," PART_COLUMN_NAMES
#define LABEL_COLUMN_NAMES "label,labels,class,class index,target,sentiment,polarity,category"

/* These often hold only a part of the text, so they are never taken by name alone. */
#define PART_COLUMN_NAMES "title,description,question,prompt"

#define NO_COLUMN SIZE_MAX

typedef struct {
    const str *names; /* nullptr without a header */
    const column_kind *kinds;
    size_t count;
} column_set;

typedef ARRAY(size_t) column_list;

/* The first column of that name, in any case, or NO_COLUMN. */
size_t column_named(const str *names, size_t count, str name);

/* By name if there is such a name, else by number from 1. */
bool find_column(const column_set *set, str wanted, size_t *column, error *err);

/* Each takes its flag's value, or nullptr to choose. The label may be NO_COLUMN. */
bool choose_label_column(const column_set *set, const char *flag, size_t *label, error *err);
bool choose_text_columns(const column_set *set, const char *flag, size_t label, column_list *text,
                         error *err);

/* The one column beside the text and its pair that holds anything, or NO_COLUMN. */
size_t remaining_column(const column_set *set, const column_list *text, size_t pair);
