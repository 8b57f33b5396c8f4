#include "cli/cluster/roll_call.h"

#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/each.h"
#include "cli/cluster/ranks.h"
#include "cli/flags.h"
#include "cli/resume.h"
#include "cli/terminal.h"
#include "kernels/kernels.h"

static bool compare(const char *what, str own, error *err)
{
    if (!is_leader()) {
        rank_send(0, TOPIC_DATA, own);
        return true;
    }
    buffer theirs = {};
    int other = 1;
    while (other < rank_count() && rank_receive(other, TOPIC_DATA, &theirs) &&
           str_equal(own, buffer_str(&theirs)))
        other++;
    array_free(&theirs);
    return other == rank_count() ||
           FAIL(err, ERROR_INPUT, "ranks 0 and %d differ in their %s", other, what);
}

bool ranks_compare_hashes(const char *what, uint64_t own, error *err)
{
    return compare(what, (str){(const char *)&own, sizeof own}, err);
}

static bool compare_page(const char *what, page *p, error *err)
{
    const bool ok = page_check(p, err) && compare(what, buffer_str(&p->text), err);
    page_free(p);
    return ok;
}

bool ranks_compare_models(const options *o, const models *m, const flag *const *files, error *err)
{
    if (rank_count() == 1)
        return true;
    const kernel_set *kernels = kernels_find(option_text(o, &flag_isa), err);
    if (!kernels || !compare("instruction sets, which round differently: give --isa one that "
                             "all have",
                             str_of(kernels->name), err))
        return false;
    page p = {};
    uint64_t hash = 0;
    put_run(&p, &(options){.command = o->command}, m);
    return compare_page("models", &p, err) && hash_files(o, files, &hash, err) &&
           ranks_compare_hashes("guard, lexicon or training files", hash, err);
}

/* Machines may differ in their threads. */
static bool compare_commands(const options *o, error *err)
{
    page p = {};
    put(&p, "%s %s", BUCKLER_VERSION, o->command->name);
    ARRAY_EACH (g, &o->given)
        if (g->flag != &flag_threads)
            put_string(&p, g->flag->name, g->value);
    for (size_t i = 0; i < o->operands.count; i++)
        put_string(&p, nullptr, o->operands.items[i]);
    return compare_page("commands or versions: BUCKLER_MPI=off lets each run on its own", &p, err);
}

/* ---- Cores ---- */

typedef struct {
    char machine[HOST_NAME_MAX + 1];
    cpu_set_t cores; /* that the rank may use */
} seat;

static bool share_a_core(const seat *a, const seat *b)
{
    cpu_set_t both;
    CPU_AND(&both, &a->cores, &b->cores);
    return strcmp(a->machine, b->machine) == 0 && CPU_COUNT(&both) > 0;
}

/* Open MPI binds a rank to one core unless it is told otherwise, however many the machine has. */
static void note_idle_cores(const seat *all)
{
    cpu_set_t used = all->cores, launchers;
    for (const seat *s = all; s < all + rank_count(); s++)
        if (strcmp(s->machine, all->machine) == 0)
            CPU_OR(&used, &used, &s->cores);
    if (getenv("OMPI_MCA_orte_bound_at_launch") &&
        sched_getaffinity(getppid(), sizeof launchers, &launchers) == 0 &&
        CPU_COUNT(&used) < CPU_COUNT(&launchers))
        note("the ranks on this machine are bound to %d of its %d cores: mpirun --bind-to none "
             "gives them all",
             CPU_COUNT(&used), CPU_COUNT(&launchers));
}

static bool divide_cores(error *err)
{
    const buckler_team team = ranks_as_team();
    seat *all = calloc(team.size, sizeof *all);
    if (!all)
        return FAIL_MEMORY(err);
    seat *own = &all[team.rank];
    gethostname(own->machine, sizeof own->machine - 1);
    sched_getaffinity(0, sizeof own->cores, &own->cores);
    int sharing = 1;
    for (size_t d = 1; d < team.size; d++) {
        const size_t from = (team.rank + team.size - d) % team.size;
        team.swap(team.context, (team.rank + d) % team.size, own, sizeof *own, from, &all[from],
                  sizeof *own);
        sharing += share_a_core(own, &all[from]);
    }
    if (is_leader())
        note_idle_cores(all);
    free(all);

    if (!getenv("OMP_NUM_THREADS")) {
        omp_set_num_threads(omp_get_num_procs() / sharing ?: 1);
        char threads[16];
        snprintf(threads, sizeof threads, "%d", omp_get_max_threads());
        setenv("OMP_NUM_THREADS", threads, true); /* for the commands that this one starts */
    }
    return true;
}

bool ranks_settle(const options *o, error *err)
{
    if (rank_count() == 1)
        return true;
    if (!o->command->shares_work)
        return FAIL(err, ERROR_USAGE,
                    "%s does not share its work among ranks: start it once, or set "
                    "BUCKLER_MPI=off for each to run its own",
                    o->command->name);
    return compare_commands(o, err) && divide_cores(err);
}
