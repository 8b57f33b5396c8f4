#include "io/hub_settings.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/c_locale.h"
#include "base/environment.h"

bool hub_switch(const char *name)
{
    const char *value = env_value(name);
    return value && (strcmp(value, "1") == 0 || compare_caseless(value, "on") == 0 ||
                     compare_caseless(value, "yes") == 0 || compare_caseless(value, "true") == 0);
}

static bool append_home(buffer *out, error *err)
{
    const char *home = env_value("HOME");
    struct passwd entry, *found;
    char strings[4096];
    if (!home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &found) == 0 && found)
        home = found->pw_dir;
    return home ? buffer_append(out, str_of(home), err)
                : FAIL(err, ERROR_IO, "no home folder for Hugging Face's cache: set HF_HOME");
}

/* The value of the $NAME or ${NAME} that *path starts with, or nullptr. It moves on. */
static const char *take_variable(const char **path)
{
    char name[128];
    int size = 0;
    if (sscanf(*path, "${%127[^}]}%n", name, &size) < 1)
        sscanf(*path, "$%127[A-Za-z0-9_]%n", name, &size);
    const char *value = size > 0 ? getenv(name) : nullptr;
    *path += value ? size : 0;
    return value;
}

/* `path` and then `tail`. Files of settings leave ~ and variables in a path, with no shell to
 * expand them. */
static const char *expand(arena *memory, const char *path, const char *tail, error *err)
{
    buffer out = {};
    const bool from_home = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
    bool ok = !from_home || append_home(&out, err);
    for (path += from_home; ok && *path;) {
        const char *value = take_variable(&path);
        ok = buffer_append(&out, value ? str_of(value) : (str){path++, 1}, err);
    }
    const char *expanded =
        ok ? arena_format(memory, err, "%s%s", buffer_str(&out).data, tail) : nullptr;
    array_free(&out);
    return expanded;
}

/* `chosen` if the user has set it, else `tail` under HF_HOME. */
static const char *setting_path(arena *memory, const char *chosen, const char *tail, error *err)
{
    if (chosen)
        return expand(memory, chosen, "", err);
    const char *home = env_value("HF_HOME"), *caches = env_value("XDG_CACHE_HOME");
    if (home)
        return expand(memory, home, tail, err);
    tail = arena_format(memory, err, "/huggingface%s", tail);
    return tail ? expand(memory, caches ? caches : "~/.cache", tail, err) : nullptr;
}

const char *hub_cache_root(arena *memory, error *err)
{
    const char *root = env_value("HF_HUB_CACHE");
    return setting_path(memory, root ? root : env_value("HUGGINGFACE_HUB_CACHE"), "/hub", err);
}

const char *hub_token_path(arena *memory, error *err)
{
    return setting_path(memory, env_value("HF_TOKEN_PATH"), "/token", err);
}
