#include "cli/download.h"

#include "cli/models.h"
#include "cli/terminal.h"
#include "io/data_folder.h"
#include "io/file.h"

static const flag flag_tokenizer_only = {
    .name = "tokenizer-only",
    .kind = FLAG_SWITCH,
    .help = "leave out the weights",
};

bool find_data_set(const char *name, arena *memory, data_set_paths *paths, error *err)
{
    const char *folder = data_path(memory, name, err);
    return folder && (paths->train = arena_format(memory, err, "%s/train.csv.gz", folder)) &&
           (paths->test = arena_format(memory, err, "%s/test.csv.gz", folder));
}

static bool download(const options *o, const char *name, error *err)
{
    if (is_folder(name)) {
        note("%s is a folder, so there is nothing to download", name);
        return true;
    }
    if (!download_model(name, !option_given(o, &flag_tokenizer_only), err))
        return false;
    note("%s is in the cache", name);
    return true;
}

static bool run(const options *o, error *err)
{
    if (o->operands.count == 0)
        return download(o, BUCKLER_DEFAULT_VICTIM, err) && download(o, BUCKLER_DEFAULT_MLM, err);
    for (size_t i = 0; i < o->operands.count; i++)
        if (!download(o, o->operands.items[i], err))
            return false;
    return true;
}

const command download_command = {
    .name = "download",
    .summary = "fetch models into Hugging Face's cache",
    .operands = "[MODEL...]",
    .description = "Fetches whichever of each model's files the cache lacks, so that later runs "
                   "need no network. Without a name, it fetches the default victim and masked "
                   "language model.",
    .example = "google-bert/bert-base-uncased",
    .groups = GROUPS(OWN_FLAGS(&flag_tokenizer_only)),
    .run = run,
};
