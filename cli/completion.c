/* Completion scripts for shells, from the commands' own flags. */
#include "base/numbers.h"
#include "cli/help.h"
#include "cli/terminal.h"

static bool takes_path(const flag *f)
{
    return f->argument && is_choice(f->argument, "FILE|FOLDER|LOG|MODEL");
}

/* Operands such as "mlmd|marginal-contrastive", or else "". */
static const char *operand_choices(const command *c)
{
    return c->operands && strchr(c->operands, '|') ? c->operands : "";
}

static void put_words(page *p, const char *choices)
{
    for (; *choices; choices++)
        put(p, "%c", *choices == '|' ? ' ' : *choices);
}

/* For use between single quotes, with a backslash before each of the `special` characters. */
static void put_quoted(page *p, const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\'')
            put(p, "'\\''");
        else
            put(p, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

typedef void flag_writer(page *p, const command *c, const flag *f);

static void put_flags(page *p, const command *c, flag_writer *write)
{
    static const flag help = {"help", FLAG_SWITCH, .help = "explain the command"};
    for (const flag_group *const *group = c->groups; *group; group++)
        for (const flag *const *f = (*group)->flags; *f; f++)
            write(p, c, *f);
    write(p, c, &help);
}

static void put_alias_names(page *p, const program *all)
{
    for (const program_alias *a = all->aliases; a->name; a++)
        put(p, " %s", a->name);
    put(p, "\n");
}

/* ---- bash ---- */

static void put_bash_name(page *p, const command *, const flag *f)
{
    put(p, " --%s", f->name);
}

static void put_bash_value(page *p, const command *c, const flag *f)
{
    if (f->kind == FLAG_SWITCH)
        return;
    put(p, "    %s,--%s) %swords='", c->name, f->name, takes_path(f) ? "compopt -o default; " : "");
    put_words(p, suggest_values(f).text);
    put(p, "' ;;\n");
}

static void put_bash(page *p, const program *all)
{
    put(p, "_buckler() {\n"
           "    local command= previous=$3 words=\n"
           "    ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n");
    for (const program_alias *a = all->aliases; a->name; a++)
        put(p, "    [[ ${1##*/} == %s ]] && command=%s\n", a->name, a->command->name);
    put(p, "    case $command,$previous in\n    ,*) words='");
    for (size_t i = 0; i < all->count; i++)
        put(p, "%s ", all->commands[i]->name);
    put(p, "' ;;\n");
    for (size_t i = 0; i < all->count; i++) {
        const command *c = all->commands[i];
        put_flags(p, c, put_bash_value);
        put(p, "    %s,*) words='", c->name);
        put_words(p, operand_choices(c));
        put_flags(p, c, put_bash_name);
        put(p, "' ;;\n");
    }
    put(p, "    esac\n"
           "    COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n"
           "}\n"
           "complete -F _buckler buckler");
    put_alias_names(p, all);
}

/* ---- zsh ---- */

static void put_zsh_flag(page *p, const command *, const flag *f)
{
    put(p, " \\\n        '%s--%s%s[", f->repeatable ? "*" : "", f->name, f->argument ? "=" : "");
    put_quoted(p, explain_flag(f).text, "\\[]");
    put(p, "]");
    const flag_words values = suggest_values(f);
    if (*values.text) {
        put(p, ":%s:(", f->name);
        put_words(p, values.text);
        put(p, ")");
    } else if (f->argument) {
        put(p, ":%s:%s", f->name, takes_path(f) ? "_files" : " ");
    }
    put(p, "'");
}

static void put_zsh(page *p, const program *all)
{
    put(p, "#compdef buckler");
    put_alias_names(p, all);
    put(p, "local command\nlocal -a summaries=(\n");
    for (size_t i = 0; i < all->count; i++) {
        put(p, "    '%s:", all->commands[i]->name);
        put_quoted(p, all->commands[i]->summary, "\\");
        put(p, "'\n");
    }
    put(p, ")\ncase $service in\n");
    for (const program_alias *a = all->aliases; a->name; a++)
        put(p, "    %s) command=%s ;;\n", a->name, a->command->name);
    put(p, "    *) ((CURRENT > 2)) && shift words && ((CURRENT--)) && command=$words[1] ;;\n"
           "esac\n"
           "case $command in\n"
           "    '') _describe command summaries ;;\n");
    for (size_t i = 0; i < all->count; i++) {
        put(p, "    %s) _arguments -S '*:operand:(", all->commands[i]->name);
        put_words(p, operand_choices(all->commands[i]));
        put(p, ")'");
        put_flags(p, all->commands[i], put_zsh_flag);
        put(p, " ;;\n");
    }
    put(p, "esac\n");
}

/* ---- fish ---- */

static void put_fish_flag(page *p, const command *c, const flag *f)
{
    put(p, "complete -c buckler -n '__buckler_runs %s' -l %s%s -a '", c->name, f->name,
        takes_path(f) ? " -rF"
        : f->argument ? " -x"
                      : "");
    put_words(p, suggest_values(f).text);
    put(p, "' -d '");
    put_quoted(p, explain_flag(f).text, "\\");
    put(p, "'\n");
}

static void put_fish(page *p, const program *all)
{
    put(p, "function __buckler_runs\n"
           "    set -l words (commandline -opc)\n"
           "    test \"$words[2]\" = \"$argv\"\n"
           "end\n"
           "complete -c buckler -f\n");
    for (const program_alias *a = all->aliases; a->name; a++)
        put(p, "complete -c %s -w 'buckler %s'\n", a->name, a->command->name);
    for (size_t i = 0; i < all->count; i++) {
        const command *c = all->commands[i];
        put(p, "complete -c buckler -n __buckler_runs -a %s -d '", c->name);
        put_quoted(p, c->summary, "\\");
        put(p, "'\ncomplete -c buckler -n '__buckler_runs %s' -a '", c->name);
        put_words(p, operand_choices(c));
        put(p, "'\n");
        put_flags(p, c, put_fish_flag);
    }
}

bool print_completion(const program *all, const char *shell, error *err)
{
    static const struct {
        const char *name;
        void (*write)(page *p, const program *all);
    } shells[] = {{"bash", put_bash}, {"zsh", put_zsh}, {"fish", put_fish}};
    for (size_t i = 0; shell && i < COUNT_OF(shells); i++) {
        if (strcmp(shell, shells[i].name) == 0) {
            page p = {};
            shells[i].write(&p, all);
            return page_print(&p, err);
        }
    }
    return FAIL(err, ERROR_USAGE, "--completion needs a shell: bash, zsh or fish");
}
