#include <fcntl.h>
#include <iconv.h>
#include <uchar.h>
#include <unistd.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/random.h"
#include "base/utf8.h"
#include "io/table.h"
#include "tests/support/testing.h"

/* The clean file's rows, as `text|label` lines. */
#define CLEAN "a fine, dull film|1\nmaelström; \"wow\"|0\n"

typedef struct {
    const char *name, *content;
    const char *expected; /* the rows, or words of the error */
    table_options options;
} example;

static bool read_all(const char *path, const table_options *options, buffer *rows, error *err)
{
    table *t;
    const table_row *row;
    rows->count = 0;
    bool ok = buffer_append(rows, str_of(""), err) && table_open(path, options, &t, err);
    if (!ok)
        return false;
    while (ok && (ok = table_next(t, &row, err)) && row)
        ok = buffer_format(rows, err, "%.*s|%.*s\n", STR_ARGS(row->text), STR_ARGS(row->label));
    table_close(t);
    return ok;
}

static void assert_reads(const char *path, const table_options *options, const char *expected)
{
    error err;
    buffer rows = {};
    assert_ok(read_all(path, options, &rows, &err));
    if (strcmp(rows.items, expected) != 0)
        fail_test("%s: read\n%.400s\nexpected\n%.400s", path, rows.items, expected);
    array_free(&rows);
}

static void assert_refused(const char *path, const table_options *options, const char *words)
{
    error err;
    buffer rows = {};
    if (read_all(path, options, &rows, &err))
        fail_test("%s: read\n%.400s\nexpected the error \"%s\"", path, rows.items, words);
    assert_contains(err.message, words);
    array_free(&rows);
}

static void check_each(const example *examples, size_t count,
                       void (*check)(const char *, const table_options *, const char *))
{
    for (const example *e = examples; e < examples + count; e++)
        check(scratch_file(e->name, str_of(e->content)), &e->options, e->expected);
}

static void saved_forms_give_the_clean_rows(void **)
{
#define ROW_1 "\"a fine, dull film\",1"
#define ROW_2 "\"maelström; \"\"wow\"\"\",0"
#define ROWS ROW_1 "\n" ROW_2 "\n"
    static const char *const forms[][2] = {
        {"clean.csv", "text,label\n" ROWS},
        {"mark.CSV", "\xEF\xBB\xBFtext,label\n" ROWS},
        {"crlf.csv", "text,label\r\n" ROW_1 "\r\n" ROW_2 "\r\n"},
        {"cr.csv", "text,label\r" ROW_1 "\r" ROW_2},
        {"headerless.csv", ROWS},
        {"blanks.csv", "\ntext,label\n\n" ROW_1 "\n  \n,\n\"\",\"\"\n" ROW_2 "\n\n"},
        {"title.csv", "Reviews of May,\ntext,label\n" ROWS},
        {"notes.csv", "Exported,2024-05-01\nBy,me\n\ntext,label\n" ROWS},
        {"title-headerless.csv", "Reviews\n\n" ROWS},
        {"joined.csv", "text,label\n" ROW_1 "\n\xEF\xBB\xBFText,label\n" ROW_2 "\n"},
        {"pandas.csv", "0,1\n" ROWS},
        {"case.csv", " Text , LABEL\n" ROWS},
        {"other-names.csv", "review,sentiment\n" ROWS},
        {"unknown-text-name.csv", "phrase,label\n" ROWS},
        {"index.csv", ",text,label\n0," ROW_1 "\n1," ROW_2 "\n"},
        {"trailing.csv", "text,label,\n" ROW_1 "\n" ROW_2 ",,\n"},
        {"padded.csv", "label, text\n1, \"a fine, dull film\"\n0, maelström; \"wow\"\n"},
        {"semicolon.csv", "sep=;\ntext;label\na fine, dull film;1\n\"maelström; \"\"wow\"\"\";0\n"},
        {"pipe.csv", "text|label\na fine, dull film|1\nmaelström; \"wow\"|0\n"},
        {"glue.tsv", "sentence\tlabel\na fine, dull film\t1\nmaelström; \"wow\"\t0\n"},
        {"excel.txt", "\"a fine, dull film\"\t1\r\n\"maelström; \"\"wow\"\"\"\t0\r\n"},
        {"no-extension", "text,label\n" ROWS},
        {"zhang.csv", "\"1\",\"a fine,\",\"dull film\"\n\"0\",\"\",\"maelström; \"\"wow\"\"\"\n"},
        {"lines.jsonl", "{\"text\": \"a fine, dull film\", \"label\": 1, \"tags\": []}\r\n\n"
                        "{\"Label\": \"0\", \"text\": \"maelstr\\u00f6m; \\\"wow\\\"\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_reads(scratch_file(forms[i][0], str_of(forms[i][1])), nullptr, CLEAN);
}

static void texts_come_back_exactly(void **)
{
    static const example examples[] = {
        {"a.txt", "a, b\n\n\"c\" \r\nd\re", .expected = "a, b|\n|\n\"c\" |\nd\re|\n"},
        {"mac.txt", "a, b\rc\r", .expected = "a, b|\nc|\n"},
        {"prose.txt", "well, text, you know\nno\nyes\n",
         .expected = "well, text, you know|\nno|\nyes|\n"},
        {"empty.csv", "", .expected = ""},
        {"header.csv", "text,label\n", .expected = ""},
        {"breaks.csv", "text,label\r\n\" a\r\n\nb \",1\r\n c ,0\r\n",
         .expected = " a\r\n\nb |1\n c |0\n"},
        {"gaps.csv", "text,label\n,1\n5\" disk,\n", .expected = "|1\n5\" disk|\n"},
        {"one.csv", "text\na, b\n\"\"\n\"c; \"\"d\"\"\"\n", .expected = "a, b|\n|\nc; \"d\"|\n"},
        {"titled.csv", "Reviews\ntext\ncomment\n", .expected = "comment|\n"},
        {"numbers.csv", "12\n13\n", .expected = "12|\n13|\n"},
        {"decimal.csv", "so good;1,0\nso bad;0,0\n", .expected = "so good|1,0\nso bad|0,0\n"},
        {"names.csv", "review,pos\nso good,pos\n", .expected = "review|pos\nso good|pos\n"},
        {"bare.tsv", "\"so good\"\t1\n\"so\" bad\t0\n",
         .expected = "\"so good\"|1\n\"so\" bad|0\n"},
        {"open.tsv", "\"so good\t1\nso bad\"\t0\n", .expected = "\"so good|1\nso bad\"|0\n"},
        {"break.tsv", "1\t\"so\ngood\"\n0\tso bad\n", .expected = "so\ngood|1\nso bad|0\n"},
        {"nulls.jsonl", "{\"text\": null, \"label\": true}\n{\"text\": \"a\"}\n",
         .expected = "|true\na|\n"},
    };
    check_each(examples, COUNT_OF(examples), assert_reads);
}

static void flags_settle_the_layout(void **)
{
    static const char parts[] = "label,title,content,stars\n1,So good,I laughed,5\n";
    static const example examples[] = {
        {"a.csv", parts, "So good I laughed|1\n", {.text_columns = "Title, content"}},
        {"a.csv", parts, "I laughed So good|5\n", {.text_columns = "3,2", .label_column = "stars"}},
        {"a.csv", parts, "I laughed|\n", {.text_columns = "3", .label_column = "none"}},
        {"a.csv", "Notes\nfoo,bar\nx,y\n", "y|\n", {.text_columns = "bar"}},
        {"a.csv", "foo,bar\nso good,1\n", "so good|\n", {.header = HEADER_PRESENT}},
        {"a.csv", "so good,pos\nbad,neg\n", "so good|pos\nbad|neg\n", {.header = HEADER_ABSENT}},
        {"a.csv", "text,label\na,1\n", "text,label|\na,1|\n", {.format = "text"}},
        {"a.txt", "7,so good,1\n", "so good|1\n", {.text_columns = "2", .label_column = "3"}},
        {"a.csv", "text\ncaf\xE9 \x80\n", "café €|\n", {.form.encoding = "windows-1252"}},
        {"a.csv", "\xEF\xBB\xBFtext\ncafé\n", "café|\n", {.form.encoding = "windows-1252"}},
        {"a.csv", "From:,IMDB\r\ntext,label\r\na,1\r\n", "a|1\n", {.form.skipped_lines = 1}},
        {"a.txt", "Notes\r\r{\"text\": \"a\"}", "a|\n", {.form.skipped_lines = 2}},
        {"a.csv",
         "original_text,perturbed_text,exact_texts\na [[b]],a [[c]]<SPLIT>d,\n"
         "'=1,'=2,\"[\"\"=1\"\", \"\"=2\"\"]\"\n",
         "a c\nd|\n=2|\n",
         {.text_columns = "perturbed_text"}},
        {"a.log", "{\"a\": \"x\", \"b\": \"y\"}\n", "x y|\n", {.text_columns = "a,b"}},
    };
    check_each(examples, COUNT_OF(examples), assert_reads);
}

static void faults_and_doubts_name_their_cause(void **)
{
    static const example examples[] = {
        {"a.csv", "text,label\n\"a\nb\",1\n\nc,d,0\n",
         .expected = "a.csv: row 4: found 3 fields, expected 2"},
        {"a.csv", "text,label\nalone\n", .expected = "row 2: found 1 field, expected 2"},
        {"a.csv", "text,label\na,1\n\"b,0\nc,1\n", .expected = "row 3: a quote is never closed"},
        {"a.csv", "text,label\n\"a,1\n\"b\",0\n", .expected = "row 2: a quote is out of place"},
        {"a.tsv", "\"a \"\"b\"\"\"\t1\n\"c d\t0\n", .expected = "row 2: a quote is never closed"},
        {"a.csv", "text,label\ncaf\xE9,1\n", .expected = "row 2: the text is not UTF-8 (byte 0xE9"},
        {"a.csv", "text\n\xE9\n", .expected = "give --encoding, such as windows-1252"},
        {"a.csv", "text\na\n\x81\n", "row 3: the cp1252 text is", {.form.encoding = "cp1252"}},
        {"a.csv", "text\n", "no encoding ansi: `iconv -l`", {.form.encoding = "ansi"}},
        {"a.csv", "a b,1\nc d,0\n\ntext,label\ne,1\nf,0\n", .expected = "give --skip-lines"},
        {"a.csv", "Reviews\nfoo,bar\na b,1\n", "--skip-lines", {.header = HEADER_PRESENT}},
        {"a.csv", "text,label\na,\xE9\n", .expected = "row 2: the label: "},
        {"a.txt", "ok\nfine\xF0\x9F", .expected = "a.txt: row 2: the text is not UTF-8"},
        {"a.csv", "foo,bar\nso good,1\n", .expected = "give --header or --no-header"},
        {"a.csv", "so good,1\ntext,label\n", .expected = "row 2: \"text\", \"label\" looks like a"},
        {"a.csv", "label,title,content\n1,a b,c d\n", .expected = "give --text-column"},
        {"a.csv", "label,title,abstract\n1,a b,c d\n", .expected = "give --text-column"},
        {"a.csv", "text,text\na,b\n", .expected = "give --text-column"},
        {"a.csv", "so good,so bad,1\n", .expected = "which of the 3 columns"},
        {"a.csv", "good\nwell, no\nbad\n", .expected = "give --format text"},
        {"a.jsonl", "{\"text\": \"a\"}\n{\"body\": \"b\"}\n",
         .expected = "row 2: the object has no \"text\""},
        {"a.jsonl", "{\"text\": [\"a\"]}\n", .expected = "row 1: \"text\" is an array"},
        {"a.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b",
         .expected = "row 2: the JSON ends too early"},
        {"a.json", "[\n{\"text\": \"a\"}\n]\n", .expected = "row 1: found a JSON array"},
        {"a.csv",
         "text,\x1B[2J\na,1\n",
         "\"body\" among \"text\", \"\\u001b[2J\"",
         {.text_columns = "body"}},
        {"a.csv",
         "text,label\na,1\n",
         "--label-column: there is no column \"0\"",
         {.label_column = "0"}},
        {"a.csv", "a,a\nb,c\n", "two columns are named \"a\"", {.text_columns = "a"}},
        {"a.csv", "a\n", "expected text, csv, tsv or jsonl", {.format = "xlsx"}},
        {"a.csv", "a\n", "plain text has no header or columns", {"text", .text_columns = "a"}},
    };
    check_each(examples, COUNT_OF(examples), assert_refused);
    assert_refused(scratch_path("absent.csv"), nullptr, "absent.csv: No such file");
    assert_refused(scratch_path("."), nullptr, "a folder, expected a file");
    assert_refused(scratch_file("a.xlsx", (str){"PK\3\4\24\0\6\0", 8}), nullptr, "not a text file");
}

static void reads_utf16_in_either_byte_order(void **)
{
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        char text[] = "\uFEFFtext\tlabel\r\n\"né, \U0001F600\"\t1\r\nb\t0", wide[2 * sizeof text];
        char *in = text, *out = wide;
        size_t left = strlen(text), room = sizeof wide;
        iconv_t converter = iconv_open(encodings[i], "UTF-8");
        assert_int_equal(iconv(converter, &in, &left, &out, &room), 0);
        iconv_close(converter);
        const size_t size = sizeof wide - room;
        assert_reads(scratch_file("u.txt", (str){wide, size}), nullptr, "né, \U0001F600|1\nb|0\n");
        assert_refused(scratch_file("u.txt", (str){wide, size - 1}), nullptr, "row 3: the UTF-16");
    }
}

static void one_column_of_excels_unicode_text_is_a_table(void **)
{
    static const char16_t text[] = u"\uFEFFtext\r\n\"a \"\"b\"\"\nc\"\r\nd\r\n";
    const str bytes = {(const char *)text, sizeof text - sizeof *text};
    assert_reads(scratch_file("u.txt", bytes), nullptr, "a \"b\"\nc|\nd|\n");
}

static void what_a_guess_leaves_out_is_remarked_on(void **)
{
    static const char *const files[][2] = {
        {"Reviews\ntext,label\na,1\n", "left out 1 title row, from \"Reviews\" on"},
        {"10,000 good days\n2,500 bad days\n", "the text in column 2 of 2"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        error err;
        table *t;
        assert_ok(table_open(scratch_file("a.csv", str_of(files[i][0])), nullptr, &t, &err));
        assert_contains(table_remark(t, 0), files[i][1]);
        assert_null(table_remark(t, 1));
        table_close(t);
    }
}

/* Appends one gzip member. */
static void gzip_to(const char *path, str bytes)
{
    gzFile file = gzopen(path, "ab1");
    assert_non_null(file);
    assert_int_equal(gzwrite(file, bytes.data, (unsigned)bytes.size), bytes.size);
    assert_int_equal(gzclose(file), Z_OK);
}

static void a_cut_or_damaged_gzip_never_passes(void **)
{
    const char *path = scratch_path("whole.csv.gz");
    gzip_to(path, str_of("text,label\n" ROWS));
    assert_reads(path, nullptr, CLEAN);

    char bytes[256];
    const int fd = open(path, O_RDONLY);
    const size_t size = (size_t)read(fd, bytes, sizeof bytes);
    close(fd);
    for (size_t cut = 2; cut < size; cut++)
        assert_refused(scratch_file("cut.csv.gz", (str){bytes, cut}), nullptr,
                       "gzip data is cut short");
    bytes[size - 6] ^= 1;
    assert_refused(scratch_file("bad.csv.gz", (str){bytes, size}), nullptr, "gzip data is damaged");
}

/* Far more than one read's worth, so that pieces end inside quotes, characters and CRLFs. */
static void random_texts_survive_quoting_and_gzip(void **)
{
    static const char *const pieces[] = {"a",  "é",  "語", " ",    ",", ";",
                                         "\t", "\"", "\n", "\r\n", "\r"};
    error err;
    rng r = {7};
    for (const char *separator = ",;\t"; *separator; separator++) {
        buffer file = {}, expected = {};
        assert_ok(buffer_format(&file, &err, "text%clabel\r\n", *separator));
        for (size_t row = 0; row < 8000; row++) {
            assert_ok(buffer_append(&file, str_of("\""), &err));
            for (size_t n = rng_below(&r, 30); n > 0; n--) {
                const str piece = str_of(pieces[rng_below(&r, COUNT_OF(pieces))]);
                assert_ok(buffer_append(&expected, piece, &err) &&
                          buffer_append(&file, str_is(piece, "\"") ? str_of("\"\"") : piece, &err));
            }
            assert_ok(buffer_format(&file, &err, "\"%c%zu\r\n", *separator, row) &&
                      buffer_format(&expected, &err, "|%zu\n", row));
        }
        assert_reads(scratch_file("random.csv", buffer_str(&file)), nullptr, expected.items);

        const char *path = scratch_file("random.csv.gz", str_of(""));
        gzip_to(path, str_slice(buffer_str(&file), 0, file.count / 2));
        gzip_to(path, str_slice(buffer_str(&file), file.count / 2, file.count));
        assert_reads(path, nullptr, expected.items);
        array_free(&file);
        array_free(&expected);
    }
}

static const char *file_with_run(const char *name, const char *before, char byte, size_t size,
                                 const char *after)
{
    error err;
    buffer file = {};
    assert_ok(buffer_append(&file, str_of(before), &err) && array_reserve(&file, size, &err));
    memset(file.items + file.count, byte, size);
    file.count += size;
    assert_ok(buffer_append(&file, str_of(after), &err));
    const char *path = scratch_file(name, buffer_str(&file));
    array_free(&file);
    return path;
}

static void limits_hold_at_their_edges(void **)
{
    error err;
    buffer rows = {};
    assert_ok(read_all(file_with_run("a.csv", "text,label\n", 'o', TEXT_MAX_BYTES, ",1\n"), nullptr,
                       &rows, &err));
    assert_int_equal(rows.count, TEXT_MAX_BYTES + strlen("|1\n"));
    array_free(&rows);

    const table_options text = {.format = "text"};
    assert_refused(file_with_run("a.txt", "a\n", 'o', TEXT_MAX_BYTES + 1, ""), &text,
                   "row 2: the text is longer than the limit of 16 MiB");
    assert_refused(file_with_run("a.txt", "a\n", 'o', TEXT_MAX_BYTES + (1 << 20), ""), &text,
                   "row 2: the row is longer than the limit of 16 MiB");
    assert_refused(file_with_run("a.csv", "text,label\na", ',', 20000, "\n"), nullptr,
                   "row 2: the row has more than the limit of 16384 fields");
    assert_refused(file_with_run("a.csv", "", '\n', 200000, "a,1\n"), nullptr,
                   "no data within the limit of 100000 rows");

    buffer object = {};
    for (int i = 0; i < 16384; i++)
        assert_ok(buffer_format(&object, &err, "%s\"%d\": 0, ", i == 0 ? "{" : "", i));
    assert_ok(buffer_append(&object, str_of("\"text\": \"a\"}\n"), &err));
    assert_refused(scratch_file("a.jsonl", buffer_str(&object)), nullptr,
                   "row 1: the row has more than the limit of 16384 fields");
    array_free(&object);
}

static int saved_input, typing;

static int pipe_to_standard_input(void **)
{
    int ends[2];
    if (pipe(ends) != 0)
        return -1;
    saved_input = dup(STDIN_FILENO);
    typing = ends[1];
    alarm(60); /* a reader that waits would otherwise hang the test */
    return dup2(ends[0], STDIN_FILENO) < 0 || close(ends[0]) != 0;
}

static int restore_standard_input(void **)
{
    alarm(0);
    return dup2(saved_input, STDIN_FILENO) < 0 || close(saved_input) != 0;
}

static void type(const char *text)
{
    assert_int_equal(write(typing, text, strlen(text)), strlen(text));
}

static void assert_next(table *t, const char *text, size_t number)
{
    error err;
    const table_row *row;
    assert_true(table_ready(t));
    assert_ok(table_next(t, &row, &err) && row);
    assert_str_is(row->text, text);
    assert_int_equal(row->number, number);
}

static void assert_ends(table *t)
{
    error err;
    const table_row *row;
    assert_true(table_ready(t));
    assert_ok(table_next(t, &row, &err));
    assert_null(row);
    table_close(t);
}

static void typed_lines_are_answered_at_once(void **)
{
    error err;
    table *t;
    assert_ok(table_open(nullptr, nullptr, &t, &err));
    assert_string_equal(table_name(t), "standard input");
    assert_false(table_ready(t));
    type("\n");
    assert_next(t, "", 1);
    type("text,label\nhalf a");
    assert_next(t, "text,label", 2);
    assert_false(table_ready(t));
    type(" line");
    assert_false(table_ready(t));
    close(typing);
    assert_next(t, "half a line", 3);
    assert_ends(t);
}

static void a_blank_line_does_not_make_json_ready(void **)
{
    error err;
    table *t;
    assert_ok(table_open("-", &(table_options){.format = "jsonl"}, &t, &err));
    type("\xEF");
    assert_false(table_ready(t));
    type("\xBB\xBF{\"text\": \"a\", \"label\": 1}\n\n");
    assert_next(t, "a", 1);
    assert_true(table_has_labels(t));
    assert_false(table_ready(t));
    type("{\"text\": \"b\"}\n");
    assert_next(t, "b", 3);
    close(typing);
    assert_ends(t);
}

static const char *const model_names[] = {"size", "class"};
#define RECOGNISING {.may_hold_features = true}
#define FOR_MODEL {.model_columns = {model_names, 2}}

static void features_are_told_from_texts(void **)
{
    static const example examples[] = {
        {"a.csv", "a,b,c,label\n1,tcp, 2 ,0\n", "1\ttcp\t2|0\n", RECOGNISING},
        {"a.csv", "x,label\n1.5,0\n", "1.5|0\n", RECOGNISING},
        {"a.csv", ",body,b,label,\n0,1,2,0,\n", "1\t2|0\n", RECOGNISING},
        {"a.jsonl", "{\"a\": 1, \"b\": 2, \"label\": 0}\n{\"B\": null, \"a\": \"x\\ty\"}\n",
         "1\t2|0\nx y\t|\n", RECOGNISING},
        {"a.csv",
         "1,2,x\n3,4,y\n",
         "1\t2|x\n3\t4|y\n",
         {.may_hold_features = true, .label_column = "3"}},
        {"a.csv", "id,stars,votes,text,label\n1,2,3,好看,0\n", "好看|0\n", RECOGNISING},
        {"a.csv", "id,blurb,label\n1,a film,0\n", "a film|0\n", RECOGNISING},
        {"a.csv", "word,label\nfilm,0\n", "film|0\n", RECOGNISING},
        {"a.csv", "1,好,看,吗\n", "好 看 吗|1\n", RECOGNISING},
        {"a.csv", "a,b,c,label\n1,New York,2,0\n", "New York\t2|0\n", {.feature_columns = "3,B"}},
        {"a.csv", "a,b,c,label\n1,New York,2,0\n", "1\t2|0\n", {.ignored_columns = "b"}},
        {"a.csv", "Class,other,SIZE\nx,y,1\n", "1\tx|\n", FOR_MODEL},
        {"a.csv", "size;class\n1,250;x\n-,5e3;y\n", "1.250\tx|\n-.5e3\ty|\n", FOR_MODEL},
        {"a.tsv", "size\tclass\n0,125\tx\n1,250\ta,b\n", "0.125\tx|\n1.250\ta,b|\n", FOR_MODEL},
    };
    check_each(examples, COUNT_OF(examples), assert_reads);
}

static void doubtful_features_are_refused(void **)
{
    static const example examples[] = {
        {"a.csv", "a,b,c,label\n1,New York,2,0\n", "or --feature-columns all", RECOGNISING},
        {"a.csv", "id,评论,label\n1,好看,0\n", "2 named \"评论\" is a text or", RECOGNISING},
        {"a.csv", "a,b,A,label\n1,2,3,0\n", "two columns are named", RECOGNISING},
        {"a.csv", "a,label\n1,0\n", "\"label\" is the label", {.feature_columns = "a,label"}},
        {"a.csv", "a,label\n1,0\n", "no column is left", {.ignored_columns = "a"}},
        {"a.csv", "a,label\n1,0\n", "--ignore-columns: there is no", {.ignored_columns = "b"}},
        {"a.csv", "a,b\n1,0\n", "is for texts", {.ignored_columns = "b", .text_columns = "a"}},
        {"a.csv", "size,label\n1,0\n", "reads a column \"class\", which is not", FOR_MODEL},
        {"a.jsonl", "{\"size\": 1, \"class\": 2}\n{\"size\": 1}\n",
         "row 2: the object has no \"class\"", FOR_MODEL},
        {"a.csv", "size,class\n\"1,250\",x\n", "row 2: column \"size\": the comma in", FOR_MODEL},
        {"a.csv", "size;class\n1.250;x\n0,5;y\n", "row 3: column \"size\": found", FOR_MODEL},
        {"a.csv", "size;class\n0.5;x\n1,250;y\n", "may group thousands", FOR_MODEL},
    };
    check_each(examples, COUNT_OF(examples), assert_refused);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_are_told_from_texts),
        cmocka_unit_test(doubtful_features_are_refused),
        cmocka_unit_test(saved_forms_give_the_clean_rows),
        cmocka_unit_test(texts_come_back_exactly),
        cmocka_unit_test(flags_settle_the_layout),
        cmocka_unit_test(faults_and_doubts_name_their_cause),
        cmocka_unit_test(reads_utf16_in_either_byte_order),
        cmocka_unit_test(one_column_of_excels_unicode_text_is_a_table),
        cmocka_unit_test(what_a_guess_leaves_out_is_remarked_on),
        cmocka_unit_test(a_cut_or_damaged_gzip_never_passes),
        cmocka_unit_test(random_texts_survive_quoting_and_gzip),
        cmocka_unit_test(limits_hold_at_their_edges),
        cmocka_unit_test_setup_teardown(typed_lines_are_answered_at_once, pipe_to_standard_input,
                                        restore_standard_input),
        cmocka_unit_test_setup_teardown(a_blank_line_does_not_make_json_ready,
                                        pipe_to_standard_input, restore_standard_input),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
