/* The readers on the published files in BUCKLER_DATA, with no flags. */
#include <stdlib.h>
#include <zlib.h>

#include "base/array.h"
#include "base/numbers.h"
#include "io/attack_log.h"
#include "io/file.h"
#include "io/table.h"
#include "tests/support/testing.h"

/* Only outside CI may the data be missing. */
static const char *data_path(const char *folder, const char *name)
{
    static char path[4096];
    const char *root = getenv("BUCKLER_DATA");
    snprintf(path, sizeof path, "%s/%s%s", root ? root : "$BUCKLER_DATA", folder, name);
    if (!is_file(path) && !getenv("CI"))
        skip();
    return path;
}

static uLong add_to_sum(uLong sum, str cell, const char *end)
{
    return crc32(crc32_z(sum, (const Bytef *)cell.data, cell.size), (const Bytef *)end, 1);
}

static void text_sets_read_as_python_reads_them(void **)
{
    /* From Python's csv module: the rows, and the CRC-32 of their `text|label` lines. */
    static const struct {
        const char *name;
        size_t rows;
        uLong sum;
    } sets[] = {
        {"ag_news/test.csv.gz", 7600, 0x7A237B2B},
        {"amazon_full/test.csv.gz", 2000, 0xFE8B9C5F},
        {"amazon_polarity/test.csv.gz", 3204, 0x33E9B95C},
        {"dbpedia/test.csv.gz", 4113, 0xBCCD5535},
        {"enron_spam/test.csv.gz", 6015, 0xA97962B8},
        {"imdb/test.csv.gz", 25000, 0xEC5355AC},
        {"mr/test.csv.gz", 1066, 0x29EE40B6},
        {"sst2/dev.tsv.gz", 872, 0xB9061116},
        {"sst2/train.tsv.gz", 67347, 0x954E492C},
        {"yahoo_answers/train.csv.gz", 64766, 0x9093D152},
        {"yelp_full/test.csv.gz", 1000, 0xBA14BC15},
        {"yelp_polarity/test.csv.gz", 800, 0x78EF3335},
    };
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        error err;
        table *t;
        assert_ok(table_open(data_path("", sets[i].name), nullptr, &t, &err));
        size_t rows = 0;
        uLong sum = 0;
        for (const table_row *row;; rows++) {
            assert_ok(table_next(t, &row, &err));
            if (!row)
                break;
            sum = add_to_sum(add_to_sum(sum, row->text, "|"), row->label, "\n");
        }
        table_close(t);
        assert_int_equal(rows, sets[i].rows);
        assert_int_equal(sum, sets[i].sum);
    }
}

static void check_result(const attack_result *r)
{
    assert_true(r->original.size > 0);
    assert_null(memmem(r->original.data, r->original.size, "[[", 2));
    assert_null(memmem(r->perturbed.data, r->perturbed.size, "[[", 2));
    assert_null(memchr(r->perturbed.data, '\n', r->perturbed.size));
    assert_true(r->outcome == ATTACK_SKIPPED || r->label.size > 0);
    assert_true(r->outcome != ATTACK_SUCCEEDED || !str_equal(r->original, r->perturbed));
}

static void attack_logs_have_their_published_counts(void **)
{
    static const struct {
        const char *name;
        size_t counts[3]; /* succeeded, failed, skipped */
    } logs[] = {
        {"sst2-distilbert-textfooler.csv.gz", {9, 1, 0}},
        {"sst2-distilbert-deepwordbug.txt.gz", {2, 1, 0}},
        {"sst2-bert-pwws.csv.gz", {698, 108, 66}},
        {"sst2-bert-textfooler.csv.gz", {767, 39, 66}},
        {"sst2-bert-textbugger.txt.gz", {586, 342, 72}},
        {"sst2-bert-deepwordbug.txt.gz", {525, 403, 72}},
        {"sst2-lstm-textfooler.txt.gz", {721, 118, 161}},
        {"sst2-lstm-textbugger.txt.gz", {559, 280, 161}},
        {"sst2-lstm-deepwordbug.txt.gz", {511, 328, 161}},
        {"agnews-bert-pwws.csv.gz", {539, 410, 51}},
        {"agnews-bert-textfooler.txt.gz", {770, 172, 58}},
        {"agnews-bert-textbugger.txt.gz", {472, 470, 58}},
        {"agnews-bert-deepwordbug.txt.gz", {571, 371, 58}},
        {"agnews-lstm-textfooler.txt.gz", {859, 48, 93}},
        {"agnews-lstm-textbugger.txt.gz", {671, 236, 93}},
        {"agnews-lstm-deepwordbug.txt.gz", {789, 118, 93}},
        {"imdb-bert-pwws.csv.gz", {887, 26, 87}},
        {"imdb-bert-textfooler.csv.gz", {903, 10, 87}},
        {"imdb-bert-textbugger.txt.gz", {135, 53, 12}},
        {"imdb-bert-deepwordbug.txt.gz", {119, 69, 12}},
        {"imdb-lstm-textfooler.txt.gz", {166, 0, 34}},
        {"imdb-lstm-textbugger.txt.gz", {162, 4, 34}},
        {"imdb-lstm-deepwordbug.txt.gz", {161, 5, 34}},
        {"mr-bert-pwws_constrained.csv.gz", {408, 92, 103}},
        {"mr-lstm-pwws_constrained.csv.gz", {461, 39, 159}},
    };
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        error err;
        attack_log *log;
        assert_ok(
            attack_log_open(data_path("adversarial/", logs[i].name), (file_form){}, &log, &err));
        size_t counts[3] = {};
        for (const attack_result *r;; counts[r->outcome]++) {
            assert_ok(attack_log_next(log, &r, &err));
            if (!r)
                break;
            check_result(r);
        }
        attack_log_close(log);
        assert_memory_equal(counts, logs[i].counts, sizeof counts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_sets_read_as_python_reads_them),
        cmocka_unit_test(attack_logs_have_their_published_counts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
