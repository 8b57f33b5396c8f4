/* Reading what the steps left, for the accounts of MLMD and of the fast detector. */
#include <stdio.h>

#include "cli/reproduce/mlmd.h"

static bool read_results(study *s, subject *who, error *err)
{
    for (eval_id run = 0; run < GUARDED(EVAL_COUNT); run++)
        if (who->evals[run] && who->evals[run]->state == STEP_DONE &&
            !(who->results[run] = json_load(&s->plan.memory, who->evals[run]->path, err)))
            return false;
    return true;
}

bool mlmd_read_results(study *s, error *err)
{
    mlmd_state *state = s->state;
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
        for (victim_id v = 0; v < VICTIM_COUNT; v++)
            if (!read_results(s, &state->subjects[d][v], err))
                return false;
    return true;
}

const json *mlmd_trial(const subject *who, eval_id run, const char *detector)
{
    JSON_EACH (t, json_get(who->results[run], "detectors"))
        if (strcmp(json_string(json_get(t, "detector"), ""), detector) == 0)
            return t;
    return nullptr;
}

const json *mlmd_cell(const subject *who, eval_id run, const char *detector, attack_id attack)
{
    JSON_EACH (log, json_get(mlmd_trial(who, run, detector), "logs"))
        if (who->attacks[attack] && strcmp(basename(json_string(json_get(log, "name"), "")),
                                           basename(who->attacks[attack]->path)) == 0)
            return log;
    return nullptr;
}

double figure_at(const json *value, const char *path)
{
    for (char key[32]; *path; path += *path == '.') {
        const int size = (int)strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", size, path);
        value = json_is(value, JSON_ARRAY) ? json_at(value, strtoul(key, nullptr, 10))
                                           : json_get(value, key);
        path += size;
    }
    return json_number(value, NAN);
}
