/* One attacked text: for people, as JSON, as a row of TextAttack's CSV, and for another rank. */
#pragma once

#include "base/arena.h"
#include "buckler.h"
#include "cli/page.h"
#include "io/attack_log.h"

/* What made a file's results. It goes into their first row. */
typedef struct {
    char run_id[17]; /* a hash of all that decides a row's result */
    const buckler_attacker *attacker;
    page members; /* of a JSON object: run and departures */
} attack_origin;

typedef struct {
    str original;
    const buckler_attack_result *result;
    const buckler_victim_info *victim;
    size_t number;               /* from 1 */
    const attack_origin *origin; /* nullptr but in a file's first row */
    buckler_partners partners;   /* its own is the first */
} shown_result;

/* To and from a parcel. What is taken points into the parcel, and into `memory`. */
bool put_result(buffer *parcel, const buckler_attack_result *r, error *err);
bool take_result(str *parcel, arena *memory, buckler_attack_result *out, error *err);

/* As a reader of its row finds them. */
attack_result texts_of_result(const shown_result *r);

/* None writes the last line break. A row of CSV holds no other, except after the header, which
 * comes with `origin`. */
void put_result_readable(page *p, const shown_result *r);
void put_result_json(page *p, const shown_result *r); /* the members of an object */
void put_csv_header(page *p);
void put_result_csv(page *p, const shown_result *r);

void put_departures(page *p, const buckler_attacker *attacker);
