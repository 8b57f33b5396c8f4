/* cc guard.c $(pkg-config --cflags --libs buckler) && ./a.out "A wram and clveer film." */
#include <buckler.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    buckler_error err;
    buckler_victim *victim = NULL;
    buckler_mlm *mlm = NULL;
    buckler_detector *detector = NULL;
    bool ok = !buckler_victim_open(BUCKLER_DEFAULT_VICTIM, NULL, &victim, &err) &&
              !buckler_mlm_open(BUCKLER_DEFAULT_MLM, NULL, &mlm, &err) &&
              !buckler_detector_open(victim, mlm, NULL, &detector, &err);
    for (int i = 1; ok && i < argc; i++) {
        const buckler_text text = {argv[i], strlen(argv[i])};
        buckler_verdict v;
        if ((ok = !buckler_detect(detector, &text, 1, &v, &err))) {
            printf("%.6f %s\n", v.score, v.decision == BUCKLER_CLEAN ? "clean" : "suspect");
            buckler_verdicts_release(&v, 1);
        }
    }
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    buckler_detector_close(detector);
    buckler_mlm_close(mlm);
    buckler_victim_close(victim);
    return !ok;
}
