#include "cli/help.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/terminal.h"

enum { SUMMARY_COLUMN = 14, HELP_COLUMN = 26 };

const char program_purpose[] = "guards text classifiers against adversarial text, on CPUs";
const char program_usage[] = "buckler COMMAND [OPTION...]\n"
                             "buckler COMMAND --help\n"
                             "buckler --version\n"
                             "buckler --manual\n"
                             "buckler --completion bash|zsh|fish";
const char program_notes[] =
    "A model is a folder, or a Hugging Face name, which is downloaded on first use. "
    "The exit status is 0 when done, 1 on failure and 2 on wrong usage.";

static void put_heading(page *p, const char *title)
{
    put(p, "\n");
    put_cell(p, STYLE_BOLD, title, 0);
    put(p, ":\n");
}

bool print_overview(const program *all, error *err)
{
    page p = {.colour = wants_colour(STDOUT_FILENO)};
    const command *const *commands = all->commands;
    put(&p, "Buckler %s.\n\nUsage: ", program_purpose);
    put_wrapped(&p, program_usage, strlen("Usage: "));
    put_heading(&p, "Commands");
    for (size_t i = 0; i < all->count; i++) {
        put(&p, "  %-*s", SUMMARY_COLUMN - 2, commands[i]->name);
        put_wrapped(&p, commands[i]->summary, SUMMARY_COLUMN);
    }
    put(&p, "\n");
    put_wrapped(&p, program_notes, 0);
    put_heading(&p, "Example");
    put(&p, "  buckler %s %s\n", commands[0]->name, commands[0]->example);
    return page_print(&p, err);
}

static void add_words(flag_words *w, const char *first, const char *second)
{
    const size_t used = strlen(w->text);
    snprintf(w->text + used, sizeof w->text - used, "%s%s", first, second);
}

flag_words suggest_values(const flag *f)
{
    flag_words w = {""};
    add_words(&w, f->kind == FLAG_CHOICE ? f->argument : "", "");
    for (size_t i = 0; f->name_at && f->name_at(i); i++)
        add_words(&w, i > 0 ? "|" : "", f->name_at(i));
    return w;
}

flag_words explain_flag(const flag *f)
{
    flag_words w = {""}, names = suggest_values(f);
    for (char *rest = f->name_at ? names.text : nullptr; rest;) {
        const char *name = strsep(&rest, "|");
        add_words(&w, name, rest ? ", " : "; ");
    }
    add_words(&w, f->help, "");
    return w;
}

static void put_flag(page *p, const flag *f)
{
    const size_t start = p->text.count;
    put(p, "  --%s%s%s", f->name, f->argument ? " " : "", f->argument ? f->argument : "");
    const size_t width = p->text.count - start;
    if (width + 2 > HELP_COLUMN)
        put(p, "\n%*s", HELP_COLUMN, "");
    else
        put(p, "%*s", (int)(HELP_COLUMN - width), "");

    flag_words help = explain_flag(f);
    if (f->fallback) {
        add_words(&help, " (default: ", f->fallback);
        add_words(&help, ")", "");
    }
    put_wrapped(p, help.text, HELP_COLUMN);
}

bool print_help(const command *c, const char *invocation, error *err)
{
    page p = {.colour = wants_colour(STDOUT_FILENO)};
    put(&p, "Usage: %s [OPTION...]%s%s\n\n", invocation, c->operands ? " " : "",
        c->operands ? c->operands : "");
    put_wrapped(&p, c->description, 0);
    for (const flag_group *const *group = c->groups; *group; group++) {
        put_heading(&p, (*group)->title);
        for (const flag *const *f = (*group)->flags; *f; f++)
            put_flag(&p, *f);
    }
    put_heading(&p, "Example");
    put(&p, "  %s %s\n", invocation, c->example);
    return page_print(&p, err);
}
