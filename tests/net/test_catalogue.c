/* The resources that have published sums. No archive made here can have those, so each test passes
 * the installer a copy of the real entry, with the sum of the archive that it serves. */
#include <archive.h>
#include <archive_entry.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/numbers.h"
#include "io/file.h"
#include "io/text_stream.h"
#include "net/install.h"
#include "tests/support/testing.h"

static error err;
static arena memory;

#define FORMAT(...) arena_format(&memory, &err, __VA_ARGS__)

/* ---- A mirror of the files under the scratch folder's mirror/ ---- */

static int listener;
static pthread_t server;
static const char *mirrored;

static void answer(FILE *connection)
{
    char line[1024], target[512], path[1024];
    if (!fgets(line, sizeof line, connection) || sscanf(line, "GET %511s", target) != 1)
        return;
    while (fgets(line, sizeof line, connection) && line[0] != '\r')
        continue;
    snprintf(path, sizeof path, "%s%s", mirrored, target);
    str body;
    error ignored;
    const int status = file_map(path, &body, &ignored) ? 200 : 404;
    dprintf(fileno(connection), "HTTP/1.0 %d\r\nContent-Length: %zu\r\n\r\n", status, body.size);
    send(fileno(connection), body.data, body.size, MSG_NOSIGNAL);
    file_unmap(&body);
}

static void *serve(void *unused)
{
    for (FILE *connection; (connection = fdopen(accept(listener, nullptr, nullptr), "r"));) {
        answer(connection);
        fclose(connection);
    }
    return unused;
}

static int start_mirror(void **)
{
    int port;
    listener = listen_on_loopback(&port);
    mirrored = scratch_path("mirror");
    setenv("BUCKLER_MIRROR", FORMAT("http://127.0.0.1:%d", port), 1);
    setenv("BUCKLER_DATA", scratch_path("data"), 1);
    return pthread_create(&server, nullptr, serve, nullptr);
}

static int stop_mirror(void **)
{
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, nullptr);
    arena_free(&memory);
    return close(listener);
}

/* ---- Archives ---- */

static const char *mirror_file(const char *address, const char *content)
{
    return scratch_file(FORMAT("mirror/%s", address), str_of(content));
}

static struct archive *start_archive(const char *address)
{
    struct archive *a = archive_write_new();
    assert_false(archive_write_set_format_filter_by_ext(a, address) ||
                 archive_write_set_bytes_in_last_block(a, 1) ||
                 archive_write_open_filename(a, mirror_file(address, "")));
    return a;
}

static void add_member(struct archive *a, const char *name, const char *content)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)strlen(content));
    assert_false(archive_write_header(a, entry));
    assert_int_equal(archive_write_data(a, content, strlen(content)), strlen(content));
    archive_entry_free(entry);
}

static resource with_sums_of_mirror(const char *name)
{
    resource r = *catalogue_find(name);
    for (source *s = r.sources; s->address; s++) {
        str bytes;
        unsigned char sum[EVP_MAX_MD_SIZE];
        unsigned size;
        assert_ok(file_map(FORMAT("%s/%s", mirrored, s->address), &bytes, &err));
        assert_true(EVP_Digest(bytes.data, bytes.size, sum, &size,
                               strlen(s->hash) == 32 ? EVP_md5() : EVP_sha256(), nullptr));
        file_unmap(&bytes);
        s->hash = "";
        for (unsigned i = 0; i < size; i++)
            s->hash = FORMAT("%s%02x", s->hash, sum[i]);
    }
    return r;
}

/* ---- Checks ---- */

static void assert_only_the_right_sum_passes(const char *name)
{
    const resource *real = catalogue_find(name), copy = with_sums_of_mirror(name);
    buckler_resource_paths paths;
    assert_fails(resource_install(real, nullptr, &err), ERROR_IO, real->sources[0].hash);
    assert_int_equal(buckler_resource_find(name, &paths, nullptr), BUCKLER_ERROR_NOT_CACHED);
    assert_ok(resource_install(&copy, nullptr, &err));
    assert_int_equal(buckler_resource_find(name, &paths, nullptr), BUCKLER_OK);
}

static char *installed(const char *file)
{
    text_stream stream;
    buffer text = {};
    assert_ok(text_stream_open(&stream, scratch_path(FORMAT("data/%s", file)), &err));
    while (!stream.ended)
        assert_ok(text_stream_read(&stream, &text, &err));
    assert_int_equal(stream.packing == PACKING_GZIP, str_ends_with(str_of(file), ".gz"));
    text_stream_close(&stream);
    char *copy = arena_copy(&memory, buffer_str(&text), &err);
    array_free(&text);
    return copy;
}

/* `pairs` lists each member and the file that it must become, if any. A member holds its name. */
static void assert_unpacks(const char *name, const char *address, const char *const *pairs)
{
    struct archive *a = start_archive(address);
    for (const char *const *pair = pairs; *pair; pair += 2)
        add_member(a, pair[0], pair[0]);
    assert_false(archive_write_free(a));
    assert_only_the_right_sum_passes(name);
    for (const char *const *pair = pairs; *pair; pair += 2)
        if (pair[1])
            assert_string_equal(installed(pair[1]), pair[0]);
}

#define PAIRS(...) ((const char *const[]){__VA_ARGS__, nullptr})

static void ag_news_is_made_of_two_plain_files(void **)
{
    const char *folder =
        "raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv";
    mirror_file(FORMAT("%s/train.csv", folder), "\"3\",\"Oil\",\"Prices rise.\"\n");
    mirror_file(FORMAT("%s/test.csv", folder), "\"2\",\"Cup\",\"A draw.\"\n");
    assert_only_the_right_sum_passes("ag_news");

    buckler_resource_paths paths;
    assert_int_equal(buckler_resource_find("ag_news", &paths, nullptr), BUCKLER_OK);
    assert_string_equal(paths.train, scratch_path("data/ag_news/train.csv.gz"));
    assert_string_equal(paths.test, scratch_path("data/ag_news/test.csv.gz"));
    assert_string_equal(installed("ag_news/train.csv.gz"), "\"3\",\"Oil\",\"Prices rise.\"\n");
    assert_string_equal(installed("ag_news/test.csv.gz"), "\"2\",\"Cup\",\"A draw.\"\n");
    assert_string_equal(installed("ag_news/classes.txt"), "World\nSports\nBusiness\nSci/Tech\n");
}

static void zhangs_archives_are_unpacked(void **)
{
    static const char *const sets[][2] = {
        {"dbpedia", "dbpedia_csv"},
        {"yahoo_answers", "yahoo_answers_csv"},
        {"yelp_full", "yelp_review_full_csv"},
        {"yelp_polarity", "yelp_review_polarity_csv"},
        {"amazon_full", "amazon_review_full_csv"},
        {"amazon_polarity", "amazon_review_polarity_csv"},
    };
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        const char *name = sets[i][0], *top = sets[i][1];
        assert_unpacks(name, FORMAT("s3.amazonaws.com/fast-ai-nlp/%s.tgz", top),
                       PAIRS(FORMAT("%s/test.csv", top), FORMAT("%s/test.csv.gz", name),
                             FORMAT("%s/readme.txt", top), nullptr, FORMAT("%s/train.csv", top),
                             FORMAT("%s/train.csv.gz", name)));
    }
}

static void zips_are_unpacked(void **)
{
    assert_unpacks("sst2", "dl.fbaipublicfiles.com/glue/data/SST-2.zip",
                   PAIRS("SST-2/dev.tsv", "sst2/dev.tsv.gz", "SST-2/original/README.txt", nullptr,
                         "SST-2/test.tsv", "sst2/test.tsv.gz", "SST-2/train.tsv",
                         "sst2/train.tsv.gz"));
    assert_unpacks("glove-6b", "nlp.stanford.edu/data/glove.6B.zip",
                   PAIRS("glove.6B.50d.txt", "lexicon/glove-6b-50d.txt.gz", "glove.6B.100d.txt",
                         "lexicon/glove-6b-100d.txt.gz", "glove.6B.200d.txt",
                         "lexicon/glove-6b-200d.txt.gz", "glove.6B.300d.txt",
                         "lexicon/glove-6b-300d.txt.gz"));
    assert_unpacks("glove-840b", "nlp.stanford.edu/data/glove.840B.300d.zip",
                   PAIRS("glove.840B.300d.txt", "lexicon/glove-840b-300d.txt.gz"));
#define TAGGER(part)                                                               \
    "averaged_perceptron_tagger_eng/averaged_perceptron_tagger_eng." part ".json", \
        "lexicon/pos-perceptron-" part ".json.gz"
    assert_unpacks("pos-perceptron",
                   "raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/taggers/"
                   "averaged_perceptron_tagger_eng.zip",
                   PAIRS(TAGGER("classes"), TAGGER("tagdict"), TAGGER("weights")));
}

static void imdb_keeps_its_split_and_is_shuffled(void **)
{
    enum { REVIEWS = 12500 };
    static const char *const folders[] = {"test/neg", "test/pos", "train/neg", "train/pos"};
    struct archive *a = start_archive("ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz");
    add_member(a, "aclImdb/train/urls_pos.txt", "not a review");
    add_member(a, "aclImdb/train/unsup/0_0.txt", "not labelled");
    for (size_t f = 0; f < COUNT_OF(folders); f++)
        for (int i = 0; i < REVIEWS; i++)
            add_member(a, FORMAT("aclImdb/%s/%d_7.txt", folders[f], i),
                       FORMAT("%s, \"né\" %d", folders[f], i));
    assert_false(archive_write_free(a));
    assert_only_the_right_sum_passes("imdb");

    for (size_t part = 0; part < 2; part++) {
        char *rest = installed(part ? "imdb/train.csv.gz" : "imdb/test.csv.gz");
        assert_string_equal(strtok_r(rest, "\n", &rest), "text,label\r");
        size_t rows = 0, early_positives = 0;
        bool seen[2][REVIEWS] = {};
        for (char *row; (row = strtok_r(rest, "\n", &rest)); rows++) {
            const int label = strstr(row, "/pos") != nullptr;
            const long number = strtol(strrchr(row, ' '), nullptr, 10);
            assert_string_equal(row, FORMAT("\"%s, \"\"né\"\" %ld\",%d\r",
                                            folders[2 * part + label], number, label));
            assert_false(seen[label][number]);
            seen[label][number] = true;
            early_positives += rows < 200 && label;
        }
        assert_int_equal(rows, 2 * REVIEWS);
        assert_in_range(early_positives, 70, 130);
    }
}

static bool cancel_unpacking(void *context, const char *what, uint64_t done, uint64_t total)
{
    if (strcmp(what, "cancelled.csv") == 0 && done > 0)
        *(bool *)context = done == total;
    return strcmp(what, "unpacking cancelled.csv") != 0;
}

static void progress_is_reported_and_can_cancel(void **)
{
    const resource r = {{"cancelled", ""},
                        LEXICON,
                        "cancelled",
                        1,
                        .sources = {{.address = "host/cancelled.csv"}},
                        .products = {{"words.csv.gz", .member = "cancelled.csv"}}};
    mirror_file("host/cancelled.csv", "a,b\n");
    bool all_arrived = false;
    const buckler_progress progress = {cancel_unpacking, &all_arrived};
    assert_fails(resource_install(&r, &progress, &err), ERROR_CANCELLED, "cancelled.csv");
    assert_true(all_arrived);
    assert_false(is_folder(scratch_path("data/cancelled")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ag_news_is_made_of_two_plain_files),
        cmocka_unit_test(zhangs_archives_are_unpacked),
        cmocka_unit_test(zips_are_unpacked),
        cmocka_unit_test(imdb_keeps_its_split_and_is_shuffled),
        cmocka_unit_test(progress_is_reported_and_can_cancel),
    };
    return cmocka_run_group_tests(tests, start_mirror, stop_mirror);
}
