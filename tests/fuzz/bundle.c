/* Laying a bundle out as files, for readers that take paths. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "io/model_files.h"
#include "tests/fuzz/targets.h"

/* ---- In place of mapped files, copies: AddressSanitizer sees reads past the end of those. ---- */

bool real_map(const char *path, str *bytes, error *err) __asm__("__real_file_map");
void real_unmap(str *bytes) __asm__("__real_file_unmap");
bool map_copy(const char *path, str *bytes, error *err) __asm__("__wrap_file_map");
void unmap_copy(str *bytes) __asm__("__wrap_file_unmap");
void release_nothing(str part) __asm__("__wrap_file_release");

bool map_copy(const char *path, str *bytes, error *err)
{
    if (!real_map(path, bytes, err))
        return false;
    str mapped = *bytes;
    if (mapped.size > 0)
        bytes->data = memcpy(malloc(mapped.size), mapped.data, mapped.size);
    real_unmap(&mapped);
    return true;
}

void unmap_copy(str *bytes)
{
    if (bytes->size > 0)
        free((void *)bytes->data);
    *bytes = (str){};
}

void release_nothing(str)
{
}

/* ---- The folder. It is the data folder's lexicon/, where some readers look. ---- */

static char root[] = "/dev/shm/buckler-fuzz-XXXXXX", folder[sizeof root + 16];
static DIR *listing;

static void empty_folder(void)
{
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_type == DT_REG)
            unlinkat(dirfd(listing), entry->d_name, 0);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
    rmdir(root);
}

static void make_folder(void)
{
    snprintf(folder, sizeof folder, "%s/lexicon", mkdtemp(root) ?: "");
    if (mkdir(folder, 0700) != 0 || !(listing = opendir(folder)))
        abort();
    setenv("BUCKLER_DATA", root, true);
    atexit(remove_folder);
}

static str take_before(str *rest, const char *mark)
{
    const char *found = memmem(rest->data, rest->size, mark, strlen(mark));
    const str taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = str_slice(*rest, taken.size + (found ? strlen(mark) : 0), rest->size);
    return taken;
}

static void lay_out(str bundle, char first[PATH_MAX])
{
    take_before(&bundle, BUNDLE_MARK);
    while (bundle.size > 0) {
        str file = take_before(&bundle, BUNDLE_MARK);
        const str name = take_before(&file, "\n");
        if (!is_plain_name(name) || name.size > NAME_MAX)
            continue;
        char later[PATH_MAX], *path = *first ? later : first;
        snprintf(path, PATH_MAX, "%s/%.*s", folder, STR_ARGS(name));
        const int fd = creat(path, 0600);
        if (write(fd, file.data, file.size) != (ssize_t)file.size || close(fd) != 0)
            abort();
    }
}

bool try_bundle(const fuzz_target *target, str bundle, error *err)
{
    if (!listing)
        make_folder();
    char first[PATH_MAX] = "";
    lay_out(bundle, first);
    err->message[0] = '\0';
    const bool ok = *first ? target->read(folder, first, err) : FAIL(err, ERROR_INPUT, "no file");
    if (!ok && !*err->message)
        abort();
    empty_folder();
    return ok;
}
