/* Writing a plan down. Running it is in plan_run.c. */
#include "cli/reproduce/plan.h"

#include <inttypes.h>
#include <xxhash.h>

#include "cli/reproduce/receipt.h"
#include "io/file.h"

static const char *format_list(plan *p, const char *format, va_list args)
{
    buffer text = {};
    const char *kept = buffer_vformat(&text, &p->failure, format, args)
                           ? arena_copy(&p->memory, buffer_str(&text), &p->failure)
                           : nullptr;
    array_free(&text);
    return kept ?: "";
}

const char *plan_format(plan *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = format_list(p, format, args);
    va_end(args);
    return text;
}

static void depend_on(plan *p, str bytes)
{
    p->draft.key = XXH3_64bits_withSeed(bytes.data, bytes.size, p->draft.key);
}

static void add_word(plan *p, const char *word)
{
    (void)array_push(&p->draft.words, word, &p->failure);
}

static void step_free(step *s)
{
    array_free(&s->words);
    array_free(&s->needs);
}

void step_begin(plan *p, const char *command)
{
    step_free(&p->draft);
    p->draft = (step){.name = "", .path = ""};
    add_word(p, "buckler");
    add_word(p, command);
    depend_on(p, str_of(command));
}

void step_assumes(plan *p, const char *fact)
{
    depend_on(p, str_of(fact));
}

void step_setting(plan *p, const char *flag, const char *value)
{
    add_word(p, plan_format(p, "--%s", flag));
    if (value)
        add_word(p, value);
}

static void add_deciding(plan *p, const char *flag, const char *value, str meaning)
{
    step_setting(p, flag, value);
    depend_on(p, str_of(flag));
    depend_on(p, meaning);
}

void step_option(plan *p, const char *flag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *value = format_list(p, format, args);
    va_end(args);
    add_deciding(p, flag, value, str_of(value));
}

void step_reads(plan *p, const char *flag, const step *earlier)
{
    add_deciding(p, flag, earlier->path, (str){(const char *)&earlier->key, sizeof earlier->key});
    (void)array_push(&p->draft.needs, (step *)earlier, &p->failure);
}

void step_reads_file(plan *p, const char *flag, const char *path)
{
    str contents;
    if (file_map(path, &contents, &p->failure))
        add_deciding(p, flag, path, contents);
    file_unmap(&contents);
}

const step *step_end(plan *p, const char *output_flag, const char *name, const char *extension,
                     double cost)
{
    step *draft = &p->draft;
    for (size_t i = 0; i < p->steps.count; i++)
        if (p->steps.items[i]->key == draft->key)
            return p->steps.items[i];

    draft->name = name;
    draft->cost = cost;
    draft->path =
        plan_format(p, "%s/%s-%08" PRIx32 "%s", p->folder, name, (uint32_t)draft->key, extension);
    draft->state = receipt_says_done(draft->path) ? STEP_DONE : STEP_WAITING;
    step_setting(p, output_flag, draft->path);
    if (p->threads)
        step_setting(p, "threads", p->threads);
    if (p->isa)
        step_setting(p, "isa", p->isa);

    step *kept = arena_alloc(&p->memory, 1, sizeof *kept, &p->failure);
    if (!kept || !array_push(&p->steps, kept, &p->failure))
        return draft;
    *kept = *draft;
    *draft = (step){};
    return kept;
}

void plan_narrow(plan *p, size_t shard, size_t shards)
{
    for (size_t i = 0; i < p->steps.count; i++)
        p->steps.items[i]->aside = true;
    /* Backwards, so that all that need a step have had their say by then. */
    for (size_t i = p->steps.count, ends = 0; i-- > 0;) {
        step *s = p->steps.items[i];
        if (!s->needed)
            s->aside = ends++ % shards != shard;
        for (size_t n = 0; n < s->needs.count; n++) {
            s->needs.items[n]->needed = true;
            s->needs.items[n]->aside &= s->aside;
        }
    }
}

void plan_free(plan *p)
{
    for (size_t i = 0; i < p->steps.count; i++)
        step_free(p->steps.items[i]);
    step_free(&p->draft);
    array_free(&p->steps);
    arena_free(&p->memory);
}
