/* An experiment as a list of Buckler's own commands, each of which leaves one file or folder in the
 * user's cache. Its name ends in a hash of all that decides it, so finished work is never repeated,
 * and never mistaken for other work. Each command resumes itself after a kill.
 *
 * A plan remembers a failure to build it, which plan_run reports. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

typedef enum { STEP_WAITING, STEP_DONE, STEP_FAILED } step_state;

typedef struct step step;
struct step {
    const char *name; /* as in "victims/sst2-lstm" */
    const char *path; /* of what it leaves */
    step_state state;
    double cost; /* estimated seconds on one core that multiplies 100 GFLOP/s in fp32 */

    /* Private. */
    uint64_t key;
    bool needed, aside, dealt; /* by another step; left to other shards; to a rank */
    ARRAY(const char *) words;
    ARRAY(step *) needs;
};

typedef struct {
    const char *folder;
    const char *threads, *isa; /* for every command, unless nullptr */
    ARRAY(step *) steps;       /* each after those that it needs */
    arena memory;
    error failure;
    step draft; /* private */
} plan;

/* A string that lasts as long as the plan; "" once it has failed. */
PRINTF_LIKE(2) const char *plan_format(plan *p, const char *format, ...);

/* Steps are written one at a time, so get those that one needs before you begin it. Flags go
 * without their dashes. */
void step_begin(plan *p, const char *command);
PRINTF_LIKE(3) void step_option(plan *p, const char *flag, const char *format, ...);
void step_reads(plan *p, const char *flag, const step *earlier);
void step_reads_file(plan *p, const char *flag, const char *path); /* by its contents */

/* Something else that decides the result, such as which lexicon the command will find. */
void step_assumes(plan *p, const char *fact);

/* An option that does not change the result. `value` is nullptr for a switch. */
void step_setting(plan *p, const char *flag, const char *value);

/* `output_flag` gets the path, which is `name`, the hash and `extension`. A step that the plan has
 * already is not added again. Never nullptr. */
const step *step_end(plan *p, const char *output_flag, const char *name, const char *extension,
                     double cost);

/* The shards take in turn the steps that no other needs, each with all that it needs. */
void plan_narrow(plan *p, size_t shard, size_t shards);

/* Says how many steps are left, and how long they should take on this machine. */
bool plan_announce(const plan *p, error *err);

/* Prints the commands that are left, for a shell. */
bool plan_print(const plan *p, error *err);

/* A step that fails is marked so, as are those that need it, and the others go on. Ranks take
 * steps as they become free: the leader calls the first, and the others the second. */
bool plan_run(plan *p, error *err);
bool plan_follow(error *err);

bool plan_is_finished(const plan *p);

/* The processor time that the finished steps took, in seconds. */
double plan_seconds_spent(const plan *p);

void plan_free(plan *p);
