/* cmocka, with the headers that it needs first, and assertions about our errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/str.h"

/* Both expect an `error err` in scope. */
#define assert_ok(call)                   \
    do {                                  \
        if (!(call))                      \
            fail_test("%s", err.message); \
    } while (0)

#define assert_fails(call, expected_kind, words)   \
    do {                                           \
        assert_false(call);                        \
        assert_contains(err.message, words);       \
        assert_int_equal(err.kind, expected_kind); \
    } while (0)

/* cmocka's own failures do not return either, but do not say so to analysers. */
#define fail_test(...)         \
    do {                       \
        fail_msg(__VA_ARGS__); \
        __builtin_trap();      \
    } while (0)

void assert_contains(const char *text, const char *words);
void assert_str_is(str actual, const char *expected);

/* A path in a folder that is removed when the program ends. It stays valid until then. */
const char *scratch_path(const char *name);

/* Writes a file there, making folders as needed, and returns its path. */
const char *scratch_file(const char *name, str bytes);

/* A socket that listens at 127.0.0.1, past any proxy, on a port that the system chooses. */
int listen_on_loopback(int *port);
