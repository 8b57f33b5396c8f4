/* A run's output folder, which one process holds at a time. */
#pragma once

#include "train/state.h"

typedef struct {
    const char *path, *state_path, *weights_path, *metrics_path;
    int lock;
} run_folder;

/* Makes it if need be, and clears away what a killed run left half written. Refuses one that holds
 * anything but a run. The paths live in `memory`. Call run_folder_close either way. */
bool run_folder_open(run_folder *f, const char *path, arena *memory, error *err);
void run_folder_close(run_folder *f);

/* One JSON line for each finished epoch. */
bool run_folder_save_metrics(const run_folder *f, const run_state *s, error *err);
