#include "cli/answer.h"

static const flag flag_top = {
    .name = "top",
    .kind = FLAG_INTEGER,
    .argument = "K",
    .help = "how many fills to give",
    .fallback = "5",
    .least = 1,
    .most = 1000,
};

static bool open_mlm(job *j, error *err)
{
    const buckler_options runtime = runtime_options(j->options);
    return open_model(&j->models, MODEL_MLM, option_text(j->options, &flag_mlm), &runtime, err);
}

static void put_json(page *p, const buckler_fill *fills, size_t top)
{
    put_open(p, "fills", '[');
    for (size_t i = 0; i < top; i++) {
        put_open(p, nullptr, '{');
        put_string(p, "token", fills[i].token);
        put_integer(p, "id", (uint64_t)fills[i].id);
        put_float(p, "probability", fills[i].probability);
        put_close(p, '}');
    }
    put_close(p, ']');
}

static void put_readable(page *p, const buckler_fill *fills, size_t top, buckler_text text)
{
    put_safe(p, (str){text.data, text.size});
    for (size_t i = 0; i < top; i++) {
        put(p, "\n  %.4f  ", fills[i].probability);
        put_cell(p, STYLE_BOLD, fills[i].token, 0);
    }
}

static bool answer(job *j, batch b, error *err)
{
    const size_t top = option_integer(j->options, &flag_top);
    buckler_fill *fills = arena_alloc(&j->scratch, b.count * top, sizeof *fills, err);
    buckler_error cause;
    if (!fills ||
        !succeeded(buckler_fill_masks(j->models.mlm, b.texts, b.count, top, fills, &cause), &cause,
                   err))
        return false;
    for (size_t i = 0; i < b.count; i++) {
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_json(p, fills + i * top, top);
        else
            put_readable(p, fills + i * top, top, b.texts[i]);
        row_end(&j->output, &j->models);
    }
    return true;
}

static bool run(const options *o, error *err)
{
    static const answerer how = {"filling", 128, open_mlm, .answer = answer};
    return answer_texts(o, &how, nullptr, err);
}

const command fill_command = {
    .name = "fill",
    .summary = "fill the mask in texts",
    .operands = "[TEXT...]",
    .description = "Prints the likeliest tokens for the one mask in each text. Write it as <mask> "
                   "or [MASK], whatever the model.",
    .example = "--top 3 \"The soup was <mask> today.\"",
    .groups = GROUPS(OWN_FLAGS(&flag_mlm, &flag_top), &input_flags, &output_flags, &runtime_flags),
    .run = run,
};
