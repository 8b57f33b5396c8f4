/* The man page, in roff. It says what --help says. */
#include "buckler.h"
#include "cli/help.h"
#include "cli/terminal.h"

static void put_roff(page *p, const char *text)
{
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\n' ? "\n.br\n\\&"
                                             : nullptr;
        if (escape)
            put(p, "%s", escape);
        else
            put(p, "%c", *text);
    }
}

/* After a request. The \& keeps a leading full stop from making another. */
static void put_under(page *p, const char *request, const char *text)
{
    put(p, "\n%s\n\\&", request);
    put_roff(p, text);
}

static void put_flag(page *p, const flag *f)
{
    put(p, "\n.TP\n\\fB\\-\\-");
    put_roff(p, f->name);
    put(p, "\\fR%s\\fI", f->argument ? " " : "");
    put_roff(p, f->argument ?: "");
    put(p, "\\fR\n\\&");
    put_roff(p, explain_flag(f).text);
    if (f->fallback) {
        put(p, " (default: ");
        put_roff(p, f->fallback);
        put(p, ")");
    }
}

static void put_command(page *p, const program *all, const command *c)
{
    put(p, "\n.SH \"buckler %s\"\n\\fBbuckler %s\\fR [OPTION...] ", c->name, c->name);
    put_roff(p, c->operands ?: "");
    put_under(p, ".PP", c->description);
    for (const program_alias *a = all->aliases; a->name; a++)
        if (a->command == c)
            put(p, "\n.PP\n\\fB%s\\fR is the same command.", a->name);
    for (const flag_group *const *group = c->groups; *group; group++) {
        put_under(p, ".SS", (*group)->title);
        for (const flag *const *f = (*group)->flags; *f; f++)
            put_flag(p, *f);
    }
    put(p, "\n.SS Example\nbuckler %s ", c->name);
    put_roff(p, c->example);
}

bool print_manual(const program *all, error *err)
{
    page p = {};
    put(&p, ".TH BUCKLER 1 \"\" \"Buckler %s\"\n.nh\n.ad l\n.SH NAME\nbuckler", BUCKLER_VERSION);
    for (const program_alias *a = all->aliases; a->name; a++)
        put(&p, ", %s", a->name);
    put(&p, " \\- %s", program_purpose);
    put_under(&p, ".SH SYNOPSIS", program_usage);
    put_under(&p, ".SH DESCRIPTION", program_notes);
    for (size_t i = 0; i < all->count; i++) {
        put(&p, "\n.TP 12\n.B %s\n", all->commands[i]->name);
        put_roff(&p, all->commands[i]->summary);
    }
    for (size_t i = 0; i < all->count; i++)
        put_command(&p, all, all->commands[i]);
    put(&p, "\n");
    return page_print(&p, err);
}
