/* Where a report goes. */
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "base/each.h"
#include "buckler.h"
#include "cli/destination.h"
#include "cli/flags.h"
#include "cli/report/writing.h"
#include "cli/terminal.h"
#include "io/file.h"

const flag flag_report = {
    .name = "report",
    .argument = "FILE",
    .help = "also write one self-contained HTML page, with tables and charts",
};
const flag flag_plots = {
    .name = "plots",
    .argument = "FOLDER",
    .help = "also write each of its charts there, as SVG",
};
const flag_group report_flags = {"Report", FLAGS(&flag_report, &flag_plots)};

bool report_is_wanted(const options *o)
{
    return option_given(o, &flag_report) || option_given(o, &flag_plots);
}

static bool takes(const flag *f, const char *argument)
{
    return f->argument && strcmp(f->argument, argument) == 0;
}

/* Not even --force lets the page replace what the run reads or writes. */
static bool check_page_apart(const options *o, error *err)
{
    ARRAY_EACH (g, &o->given)
        if (g->flag != &flag_report && (takes(g->flag, "FILE") || takes(g->flag, "FOLDER")) &&
            !check_apart(o, &flag_report, FLAGS(g->flag), err))
            return false;
    return true;
}

/* It is made at the end, so until then the nearest folder above it answers for it. */
static bool check_can_make(const char *folder, error *err)
{
    char *copy = strdup(folder), *nearest = copy;
    if (!copy)
        return FAIL_MEMORY(err);
    while (access(nearest, F_OK) != 0 && strcmp(nearest, ".") != 0)
        nearest = dirname(nearest);
    const bool ok = access(nearest, W_OK | X_OK) == 0 || FAIL_ERRNO(err, folder);
    free(copy);
    return ok;
}

/* The charts' names are not known before the run, so any SVG file may be in the way. */
static bool check_plots(const options *o, const char *folder, error *err)
{
    DIR *listing = opendir(folder);
    bool ok = listing || errno == ENOENT || FAIL_ERRNO(err, folder);
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));)
        if (str_ends_with(str_of(entry->d_name), ".svg") && !option_given(o, &flag_force))
            ok = FAIL(err, ERROR_IO,
                      "%s: already holds %s; --force replaces charts of the same names", folder,
                      entry->d_name);
    if (listing)
        closedir(listing);
    return ok && check_can_make(folder, err);
}

bool report_check_destination(const options *o, error *err)
{
    const char *path = option_text(o, &flag_report), *folder = option_text(o, &flag_plots);
    return (!path || (check_page_apart(o, err) && check_destination(o, path, err))) &&
           (!folder || check_plots(o, folder, err));
}

static void put_footer(page *p, const options *o)
{
    put(p, "<footer>Buckler " BUCKLER_VERSION ": buckler %s", o->command->name);
    ARRAY_EACH (g, &o->given) {
        put(p, " --%s", g->spelling);
        if (g->flag->kind != FLAG_SWITCH) {
            put(p, " ");
            put_prose(p, str_of(g->value));
        }
    }
    put(p, "</footer>\n</body>\n</html>\n");
}

static bool save_page(report *r, const char *path, error *err)
{
    put_footer(&r->html, r->options);
    if (!page_check(&r->html, err) ||
        !write_result(r->options, path, buffer_str(&r->html.text), err))
        return false;
    note("wrote the report to %s", path);
    return true;
}

static bool save_plots(report *r, const char *folder, error *err)
{
    if (!make_folders(folder, err))
        return false;
    ARRAY_EACH (p, &r->plots) {
        const char *path = arena_format(&r->memory, err, "%s/%s", folder, p->name);
        if (!path || !write_result(r->options, path, str_of(p->svg), err))
            return false;
    }
    note("wrote %zu chart%s to %s", r->plots.count, plural(r->plots.count), folder);
    return true;
}

bool report_save(report *r, error *err)
{
    const char *path = option_text(r->options, &flag_report),
               *folder = option_text(r->options, &flag_plots);
    return page_check(&r->text, err) && (!path || save_page(r, path, err)) &&
           (!folder || save_plots(r, folder, err));
}
