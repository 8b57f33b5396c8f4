/* bench FOLDER [ISA]: prints Buckler's speed as Markdown. It writes 1 GB of models into FOLDER. */
#include <omp.h>
#include <stdio.h>

#include "base/arena.h"
#include "bench/random_model.h"
#include "bench/sections.h"
#include "buckler.h"

/* x86 CPUs have a name there, and Arm's a part number. */
static void print_cpu(void)
{
    FILE *info = fopen("/proc/cpuinfo", "r");
    if (!info)
        return;
    static const char *const keys[] = {"model name", "cpu family", "model\t", "CPU part", nullptr};
    printf("CPU");
    const char *separator = ":";
    for (char line[4096]; fgets(line, sizeof line, info) && *line != '\n';) {
        for (const char *const *key = keys; *key; key++) {
            const char *value = str_starts_with(str_of(line), *key) ? strchr(line, ':') : nullptr;
            if (value) {
                printf("%s %.*s%.*s", separator, (int)strcspn(line, "\t"), line,
                       (int)strcspn(value + 1, "\n"), value + 1);
                separator = ",";
            }
        }
    }
    printf(".\n");
    fclose(info);
}

static bool report(const char *folder, const char *isa, arena *memory, error *err)
{
    const settings s = {kernels_find(isa, err), omp_get_max_threads(),
                        arena_format(memory, err, "%s/victim", folder),
                        arena_format(memory, err, "%s/mlm", folder)};
    if (!s.kernels || !s.victim || !s.mlm)
        return false;
    printf("# Buckler %s\n\n", BUCKLER_VERSION);
    print_cpu();
    printf("Instruction set: %s. Threads: %d.\nFigures are the median (lowest-highest), after a "
           "round that warms up.\n",
           s.kernels->name, s.threads);

    ceiling_figures ceilings;
    if (!measure_ceilings(s.threads, &ceilings, err))
        return false;
    report_ceilings(&ceilings);
    return report_gemm(&s, ceilings.highest, err) && write_random_classifier(s.victim, err) &&
           report_encoder(&s, err) && write_random_masked_lm(s.mlm, err) && report_mlmd(&s, err);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    arena memory = {};
    error err;
    const bool ok = argc == 2 || argc == 3
                        ? report(argv[1], argv[2], &memory, &err)
                        : FAIL(&err, ERROR_USAGE, "expected an empty folder, and perhaps an ISA");
    if (!ok)
        fprintf(stderr, "bench: %s\n", err.message);
    arena_free(&memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
