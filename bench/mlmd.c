/* MLMD from text to verdict, and the memory that it takes. */
#include <malloc.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "bench/race.h"
#include "bench/random_model.h"
#include "bench/sections.h"
#include "bench/subjects.h"

enum { ROUNDS = 3 };

/* Typical of SST-2 and of AG News. */
static const struct {
    size_t words, tokens;
} lengths[] = {{20, 25}, {43, 55}};

typedef struct {
    pipeline pipeline;
    buffer text;
    rng r;
} contest;

/* Each text is new, so the victim's cache holds nothing for it. */
static bool time_text(void *context, size_t length, double *seconds, error *err)
{
    contest *c = context;
    c->text.count = 0;
    if (!random_text(&c->r, lengths[length].words, lengths[length].tokens, &c->text, err))
        return false;
    double score;
    const double start = clock_seconds();
    const bool ok = pipeline_score(&c->pipeline, buffer_str(&c->text), &score, err);
    *seconds = clock_seconds() - start;
    return ok;
}

/* Lowers the kernel's record of this process's peak memory to what is resident now. */
static bool forget_peak(error *err)
{
    static const char path[] = "/proc/self/clear_refs";
    malloc_trim(0);
    FILE *control = fopen(path, "w");
    if (!control)
        return FAIL_ERRNO(err, path);
    fputs("5", control);
    return fclose(control) == 0 || FAIL_ERRNO(err, path);
}

static bool read_peak(double *megabytes, error *err)
{
    static const char path[] = "/proc/self/status", key[] = "VmHWM:";
    FILE *status = fopen(path, "r");
    if (!status)
        return FAIL_ERRNO(err, path);
    *megabytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (str_starts_with(str_of(line), key))
            *megabytes = strtod(line + strlen(key), nullptr) * 1024 / 1e6;
    fclose(status);
    return *megabytes > 0 || FAIL(err, ERROR_IO, "%s: found no %s", path, key);
}

static bool report_row(const settings *s, const char *name, buckler_precision asked, error *err)
{
    const buckler_options options = {s->threads, s->kernels->name, asked, nullptr};
    contest c = {};
    figure figures[COUNT_OF(lengths)];
    double peak;
    const bool ok =
        forget_peak(err) && pipeline_open(s->victim, s->mlm, nullptr, &options, &c.pipeline, err) &&
        race(time_text, &c, COUNT_OF(lengths), ROUNDS, figures, err) && read_peak(&peak, err);
    if (ok) {
        printf("| %s |", name);
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            print_figure(figures[i], 2);
        printf(" %.0f |\n", peak);
    }
    pipeline_close(&c.pipeline);
    array_free(&c.text);
    return ok;
}

bool report_mlmd(const settings *s, error *err)
{
    printf("\n## MLMD\n\nSeconds per text with two base-size models; %d rounds. Random weights "
           "never propose the\noriginal word, so every fill costs a pass. Real models are faster."
           "\n\n| Precision | %zu words | %zu words | Peak resident MB |\n"
           "| --- | --- | --- | --- |\n",
           ROUNDS, lengths[0].words, lengths[1].words);
    return report_row(s, "default", BUCKLER_PRECISION_DEFAULT, err) &&
           report_row(s, "fp32", BUCKLER_PRECISION_FP32, err);
}
