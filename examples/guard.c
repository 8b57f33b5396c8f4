/* Checks one text. A program that goes on would release what it holds, as buckler.h shows. */
#include <buckler.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *words = argc > 1 ? argv[1] : "A wram and clveer film.";
    const buckler_text text = {words, strlen(words)};
    buckler_error err;
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_detector *detector;
    buckler_verdict v;
    if (buckler_victim_open(BUCKLER_DEFAULT_VICTIM, NULL, &victim, &err) ||
        buckler_mlm_open(BUCKLER_DEFAULT_MLM, NULL, &mlm, &err) ||
        buckler_detector_open(victim, mlm, NULL, &detector, &err) ||
        buckler_detect(detector, &text, 1, &v, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    printf("%.6f %s\n", v.score, v.decision == BUCKLER_CLEAN ? "clean" : "suspect");
}
