#include "cli/reproduce/receipt.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "io/file.h"

typedef struct {
    char text[PATH_MAX + 8];
} receipt_name;

static receipt_name name_for(const char *path)
{
    receipt_name name;
    snprintf(name.text, sizeof name.text, "%s.runs", path);
    return name;
}

/* Returns whether the last run was done. */
static bool read_runs(const char *path, double *seconds)
{
    *seconds = 0;
    FILE *file = fopen(name_for(path).text, "re");
    bool done = false;
    for (char line[64]; file && fgets(line, sizeof line, file);) {
        done = str_starts_with(str_of(line), "done ");
        *seconds += strtod(strchrnul(line, ' '), nullptr);
    }
    if (file)
        fclose(file);
    return done;
}

bool receipt_says_done(const char *path)
{
    double seconds;
    return is_file(path) || (is_folder(path) && read_runs(path, &seconds));
}

double receipt_seconds(const char *path)
{
    double seconds;
    read_runs(path, &seconds);
    return seconds;
}

bool receipt_is_locked(const char *path)
{
    const int receipt = open(name_for(path).text, O_RDONLY | O_CLOEXEC);
    if (receipt < 0)
        return false;
    const bool locked = flock(receipt, LOCK_SH | LOCK_NB) != 0;
    close(receipt);
    return locked;
}

int receipt_lock(const char *path, error *err)
{
    const receipt_name name = name_for(path);
    const int receipt = open(name.text, O_WRONLY | O_APPEND | O_CREAT, 0666);
    if (receipt >= 0 && flock(receipt, LOCK_EX | LOCK_NB) == 0)
        return receipt;
    if (receipt >= 0) {
        note("waiting for another run, which is making %s", path);
        if (flock(receipt, LOCK_EX) == 0)
            return receipt;
    }
    error_from_errno(err, name.text);
    if (receipt >= 0)
        close(receipt);
    return -1;
}

bool receipt_add(int receipt, bool done, double seconds, error *err)
{
    return dprintf(receipt, "%s %.1f\n", done ? "done" : "stopped", seconds) > 0 ||
           FAIL_ERRNO(err, "the record of a step");
}
