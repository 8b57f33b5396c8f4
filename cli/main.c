#include <signal.h>
#include <stdio.h>

#include "base/numbers.h"
#include "buckler.h"
#include "cli/cluster/ranks.h"
#include "cli/cluster/roll_call.h"
#include "cli/help.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

enum { EXIT_USAGE = 2 };

/* Each is defined in the file of its name. */
extern const command detect_command, calibrate_command, eval_command, attack_command, train_command,
    reproduce_command, predict_command, fill_command, embed_command, tokenize_command,
    download_command, serve_command;

static const command *const commands[] = {
    &detect_command, &calibrate_command, &eval_command,     &attack_command,
    &train_command,  &reproduce_command, &predict_command,  &fill_command,
    &embed_command,  &tokenize_command,  &download_command, &serve_command,
};

static const program_alias aliases[] = {
    {"mlmd_eval", &eval_command}, {"train_charcnn", &train_command}, {}};

static const program everything = {commands, COUNT_OF(commands), aliases};

static int exit_status(bool ok, const error *err, const char *invocation)
{
    status_clear();
    if (ok)
        return EXIT_SUCCESS;
    if (is_closed_pipe(err)) { /* all is saved, so end quietly, as shells expect */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    ranks_hand_over(err);
    complain(err);
    if (err->kind != ERROR_USAGE)
        return EXIT_FAILURE;
    note("see '%s --help'", invocation);
    return EXIT_USAGE;
}

static int run(const command *c, const char *invocation, int argc, char **argv)
{
    options o;
    error err;
    const bool ok = options_parse(c, argc, argv, &o, &err) &&
                    (o.wants_help ? !is_leader() || print_help(c, invocation, &err)
                                  : ranks_settle(&o, &err) && c->run(&o, &err));
    options_free(&o);
    return exit_status(ok, &err, invocation);
}

static bool run_without_command(const char *word, const char *next, error *err)
{
    if (!word)
        return FAIL(err, ERROR_USAGE, "expected a command, as in: buckler %s %s", commands[0]->name,
                    commands[0]->example);
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return print_overview(&everything, err);
    if (strcmp(word, "--manual") == 0)
        return print_manual(&everything, err);
    if (strcmp(word, "--completion") == 0)
        return print_completion(&everything, next, err);
    if (strcmp(word, "--version") != 0)
        return FAIL(err, ERROR_USAGE, "'%s' is not a command", word);
    page p = {};
    put(&p, "buckler %s\n", BUCKLER_VERSION);
    return page_print(&p, err);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : nullptr;
    const bool wants_version = word && strcmp(word, "--version") == 0;
    if (word && strcmp(word, "--reproduce") == 0 && strcmp(basename(argv[0]), "mlmd_eval") == 0) {
        argv[1] = "mlmd";
        return run(&reproduce_command, "buckler reproduce", argc, argv);
    }
    for (size_t i = 0; argc > 0 && !wants_version && aliases[i].name; i++)
        if (strcmp(basename(argv[0]), aliases[i].name) == 0)
            return run(aliases[i].command, aliases[i].name, argc, argv);

    for (size_t i = 0; word && i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i]->name) == 0) {
            char invocation[64];
            snprintf(invocation, sizeof invocation, "buckler %s", word);
            return run(commands[i], invocation, argc - 1, argv + 1);
        }
    }
    error err;
    const bool ok = !is_leader() || run_without_command(word, argc > 2 ? argv[2] : nullptr, &err);
    return exit_status(ok, &err, "buckler");
}

int main(int argc, char **argv)
{
    catch_interrupts();
    error err;
    const int status =
        ranks_join(&err) ? dispatch(argc, argv) : exit_status(false, &err, "buckler");
    ranks_leave(status);
    raise_pending_interrupt();
    return status;
}
