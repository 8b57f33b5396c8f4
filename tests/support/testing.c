#include "tests/support/testing.h"

#include <ftw.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "io/file.h"

/* No test may reach the data sets' own hosts. Those that download name a loopback mirror. */
[[gnu::constructor]] static void forbid_downloads(void)
{
    setenv("BUCKLER_MIRROR", "none", 1);
}

void assert_contains(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_test("\"%s\" lacks \"%s\"", text, words);
}

void assert_str_is(str actual, const char *expected)
{
    if (!str_is(actual, expected))
        fail_test("\"%.*s\" is not \"%s\"", STR_ARGS(actual), expected);
}

static char scratch_folder[] = "/tmp/buckler-test-XXXXXX";
static arena scratch_names;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_scratch_folder(void)
{
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&scratch_names);
}

const char *scratch_path(const char *name)
{
    if (!scratch_names.first) {
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch_folder);
    }
    error err;
    const char *path = arena_format(&scratch_names, &err, "%s/%s", scratch_folder, name);
    assert_ok(path);
    return path;
}

const char *scratch_file(const char *name, str bytes)
{
    error err;
    char *path = (char *)scratch_path(name);
    for (char *slash = path + strlen(scratch_folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    assert_ok(file_write(path, bytes, &err));
    return path;
}

int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    assert_false(bind(server, (struct sockaddr *)&address, size) || listen(server, 1) ||
                 getsockname(server, (struct sockaddr *)&address, &size));
    setenv("no_proxy", "127.0.0.1", 1);
    *port = ntohs(address.sin_port);
    return server;
}
