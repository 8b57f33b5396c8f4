/* Telling whether a partial file is this run's, and how much of it is whole. */
#pragma once

#include "cli/output.h"

/* As put_run, but without the flags that change no result, nor any of `also_idle`. */
void put_deciding_run(page *p, const options *o, const models *m, const flag *const *also_idle);

/* Mixes in the contents of the regular files that these flags name. */
bool hash_files(const options *o, const flag *const *files, uint64_t *hash, error *err);

/* For output_resume: a hash of the deciding options, the models and those files. */
bool stamp_run(const options *o, const models *m, const flag *const *files, uint64_t *stamp,
               error *err);

/* output_open for a command that works out all its rows before it writes one. What an interrupted
 * run with these options left may then be replaced. */
bool output_restart(output *out, const options *o, error *err);

/* Of a partial file's bytes. */
output_extent whole_rows(str bytes);

void note_resumption(output_extent kept, const char *path);
