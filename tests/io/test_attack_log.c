#include "base/array.h"
#include "io/attack_log.h"
#include "tests/support/testing.h"

#define BANNER(n) "------------------- Result " #n " -------------------\n"
#define COLUMNS "original_text,perturbed_text,result_type\n"

/* As lines of `row outcome|original|perturbed|label`. */
static bool read_all(const char *name, const char *content, buffer *rows, error *err)
{
    attack_log *log;
    const attack_result *r;
    if (!attack_log_open(scratch_file(name, str_of(content)), (file_form){}, &log, err))
        return false;
    bool ok = true;
    while (ok && (ok = attack_log_next(log, &r, err)) && r)
        ok = buffer_format(rows, err, "%zu %c|%.*s|%.*s|%.*s\n", r->number, "+-?"[r->outcome],
                           STR_ARGS(r->original), STR_ARGS(r->perturbed), STR_ARGS(r->label));
    attack_log_close(log);
    return ok;
}

static void assert_reads(const char *name, const char *content, const char *expected)
{
    error err;
    buffer rows = {};
    assert_ok(read_all(name, content, &rows, &err));
    assert_str_is(buffer_str(&rows), expected);
    array_free(&rows);
}

static void assert_refused(const char *name, const char *content, const char *words)
{
    error err;
    buffer rows = {};
    assert_fails(read_all(name, content, &rows, &err), ERROR_FORMAT, words);
    array_free(&rows);
}

static void reads_tables_by_their_header(void **)
{
    assert_reads("a.csv",
                 "result_type,perturbed_text,original_text,ground_truth_output\n"
                 "Successful,so<SPLIT>[[goad]] ,so<SPLIT>[[good]] ,1.0\n"
                 "Failed,[[poor]],[[bad]],0.0\n"
                 "Skipped,meh,meh,1.0\n",
                 "2 +|so\ngood |so\ngoad |1.0\n3 -|bad|poor|0.0\n4 ?|meh|meh|1.0\n");
    assert_reads("b.csv", "text,label,adv_text\nso good,1,so goad\nbad,0,\nmeh,0,meh\n",
                 "2 +|so good|so goad|1\n3 -|bad|bad|0\n4 -|meh|meh|0\n");
    assert_reads("c.jsonl", "{\"original_text\": \"a\", \"perturbed_text\": \"b\"}\n",
                 "1 +|a|b|\n");
}

static void reads_the_text_log(void **)
{
    /* clang-format off */
    assert_reads("a.txt",
                 "Attack(\n)\n\n"
                 BANNER(1) "[[Very (!) bad (99%)]] --> [[Good (57%)]]\n\n"
                           "[[bad]]\n\nfilm \n\n[[b]] [[ad]]\n\nfilm \n\n\n"
                 BANNER(2) "[[0 (99%)]] --> [[[FAILED]]]\r\n\r\nno [[wit]]\r\n"
                 BANNER(3) "[[1 (60%)]] --> [[[SKIPPED]]]\n\nmeh\n"
                 "Number of successful attacks: 1\nNumber of failed attacks: 1\n",
                 "4 +|bad\n\nfilm |b ad\n\nfilm |Very (!) bad\n"
                 "16 -|no [[wit]]|no [[wit]]|0\n"
                 "20 ?|meh|meh|\n");
    /* clang-format on */
}

static void padded_lines_read_as_clean_ones(void **)
{
    /* clang-format off */
    assert_reads("a.txt",
                 "----- Result 1 ----- \t\r\n[[1 (9%)]] --> [[0 (9%)]] \t\r\n \t\r\n"
                 "[[own]] space  \t\r\n \t\r\n[[owm]] space  \t\r\n \t\r\n"
                 BANNER(2) "[[0 (99%)]] --> [[[FAILED]]]  \n"
                           "                              \n"
                           "to one width                  \n"
                           "+-------+                     \n",
                 "1 +|own space |owm space |1\n"
                 "8 -|to one width|to one width|0\n");
    /* clang-format on */
}

static void the_texts_own_brackets_stay(void **)
{
    assert_reads("a.csv",
                 COLUMNS
                 "[[[good]]] [sic] a[1[2]],[[[fine]]] [sic] a[1[2]],Successful\n"
                 "[[still]] see [[wiki]] [[bad]],[[s]] [[till]] see [[wiki]] [[poor]],Successful\n"
                 "[[good]] [[nice]],[[fine]] [[good]],Successful\n"
                 "good [[wiki]],splendid [[wiki]],Successful\n",
                 "2 +|[good] [sic] a[1[2]]|[fine] [sic] a[1[2]]|\n"
                 "3 +|still see [[wiki]] bad|s till see [[wiki]] poor|\n"
                 "4 +|good nice|fine good|\n"
                 "5 +|good [[wiki]]|splendid [[wiki]]|\n");
}

static void faults_name_their_row(void **)
{
    assert_refused("a.csv", "text,label\na,1\n",
                   "a.csv: not attack results: found \"text\", \"label\"");
    assert_refused("a.txt", "just a line\n", "a.txt: not attack results");
    assert_refused("a.csv", COLUMNS "a,b,Maximized\n", "row 2: the result type is \"Maximized\"");
    assert_refused("a.txt", BANNER(1) "good\n", "row 1: found \"good\", expected an outcome");
    assert_refused("a.txt", BANNER(1), "row 1: found \"\", expected an outcome");
    assert_refused("a.txt", BANNER(1) "[[1 (9%)]] --> [[[FAILED]]]\n",
                   "row 1: expected a blank line");
    assert_refused("a.txt", "\n" BANNER(1) "[[1 (9%)]] --> [[0 (9%)]]\n\n[[good]]\n",
                   "row 2: expected the original text, a blank line and the perturbed text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_tables_by_their_header),
        cmocka_unit_test(reads_the_text_log),
        cmocka_unit_test(padded_lines_read_as_clean_ones),
        cmocka_unit_test(the_texts_own_brackets_stay),
        cmocka_unit_test(faults_name_their_row),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
