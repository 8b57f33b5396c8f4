#include "detect/store.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "base/parcel.h"

enum {
    APPLICATION = 0x42636B6C, /* "Bckl", in the database's header */
    STORE_FORMAT = 1,
    PATIENCE_MS = 60000, /* with another process that writes */
};

struct store {
    pthread_mutex_t lock;
    sqlite3 *database;
    sqlite3_stmt *select, *insert, *next;
};

static bool check(const store *s, int code, error *err)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (code == SQLITE_NOMEM)
        return FAIL_MEMORY(err);
    return FAIL(err, code == SQLITE_NOTADB || code == SQLITE_CORRUPT ? ERROR_FORMAT : ERROR_IO,
                "the cache: %s", sqlite3_errmsg(s->database));
}

static bool execute(const store *s, const char *sql, error *err)
{
    return check(s, sqlite3_exec(s->database, sql, nullptr, nullptr, nullptr), err);
}

static bool prepare(const store *s, const char *sql, sqlite3_stmt **out, error *err)
{
    return check(s, sqlite3_prepare_v2(s->database, sql, -1, out, nullptr), err);
}

static bool create(const store *s, error *err)
{
    char *sql =
        sqlite3_mprintf("PRAGMA application_id = %d; PRAGMA user_version = %d; CREATE TABLE "
                        "evidence (key BLOB PRIMARY KEY, value BLOB, seconds REAL)",
                        APPLICATION, STORE_FORMAT);
    const bool ok = sql ? execute(s, sql, err) : FAIL_MEMORY(err);
    sqlite3_free(sql);
    return ok;
}

/* Anyone else's database is left alone. */
static bool adopt(const store *s, error *err)
{
    sqlite3_stmt *header = nullptr;
    const bool ok = prepare(s,
                            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM "
                            "pragma_application_id, pragma_user_version",
                            &header, err) &&
                    check(s, sqlite3_step(header), err);
    const int application = sqlite3_column_int(header, 0), format = sqlite3_column_int(header, 1),
              tables = sqlite3_column_int(header, 2);
    sqlite3_finalize(header);
    if (!ok)
        return false;
    if (application == 0 && tables == 0)
        return create(s, err);
    if (application != APPLICATION)
        return FAIL(err, ERROR_FORMAT, "not a cache of Buckler's, but another database");
    return format <= STORE_FORMAT ||
           FAIL(err, ERROR_UNSUPPORTED, "the cache has format %d, and this version reads up to %d",
                format, STORE_FORMAT);
}

bool store_open(const char *path, store **out, error *err)
{
    store *s = *out = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    s->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    const bool ok =
        check(s, sqlite3_open(path ?: "", &s->database), err) &&
        check(s, sqlite3_busy_timeout(s->database, PATIENCE_MS), err) &&
        execute(s, "BEGIN IMMEDIATE", err) && adopt(s, err) && execute(s, "COMMIT", err) &&
        prepare(s, "SELECT value, seconds FROM evidence WHERE key = ?", &s->select, err) &&
        prepare(s, "REPLACE INTO evidence VALUES (?, ?, ?)", &s->insert, err) &&
        prepare(s, "SELECT min(key) FROM evidence WHERE key > ?", &s->next, err);
    return ok || (path && FAIL_AT(err, "%s", path));
}

void store_close(store *s)
{
    if (!s)
        return;
    sqlite3_finalize(s->select);
    sqlite3_finalize(s->insert);
    sqlite3_finalize(s->next);
    sqlite3_close(s->database);
    free(s);
}

static bool copy_value(const store *s, store_entry *entry, arena *memory, error *err)
{
    const void *bytes = sqlite3_column_blob(s->select, 0);
    const size_t size = (size_t)sqlite3_column_bytes(s->select, 0);
    char *copy = arena_alloc(memory, size / sizeof(max_align_t) + 1, sizeof(max_align_t), err);
    if (copy && size > 0)
        memcpy(copy, bytes, size);
    entry->value = (str){copy, size};
    entry->seconds = sqlite3_column_double(s->select, 1);
    return copy;
}

bool store_get(store *s, store_entry *entry, arena *memory, error *err)
{
    *entry = (store_entry){.key = entry->key};
    pthread_mutex_lock(&s->lock);
    sqlite3_bind_blob(s->select, 1, &entry->key, sizeof entry->key, SQLITE_STATIC);
    const int code = sqlite3_step(s->select);
    const bool ok = code == SQLITE_ROW ? copy_value(s, entry, memory, err) : check(s, code, err);
    sqlite3_reset(s->select);
    pthread_mutex_unlock(&s->lock);
    return ok;
}

static bool insert(const store *s, const store_entry *e, error *err)
{
    sqlite3_bind_blob(s->insert, 1, &e->key, sizeof e->key, SQLITE_STATIC);
    sqlite3_bind_double(s->insert, 3, e->seconds);
    const bool ok =
        check(s, sqlite3_bind_blob64(s->insert, 2, e->value.data, e->value.size, SQLITE_STATIC),
              err) &&
        check(s, sqlite3_step(s->insert), err);
    sqlite3_reset(s->insert);
    return ok;
}

bool store_put(store *s, const store_entry *entries, size_t count, error *err)
{
    pthread_mutex_lock(&s->lock);
    bool ok = execute(s, "BEGIN IMMEDIATE", err);
    for (size_t i = 0; ok && i < count; i++)
        ok = insert(s, &entries[i], err);
    if (!(ok = ok && execute(s, "COMMIT", err)))
        execute(s, "ROLLBACK", &(error){});
    pthread_mutex_unlock(&s->lock);
    return ok;
}

/* Keys start with their question, so one look finds the next question after *key's, if any. */
static bool next_question(store *s, store_key *key, bool *found, error *err)
{
    const store_key last = {key->question, {UINT64_MAX, UINT64_MAX}};
    pthread_mutex_lock(&s->lock);
    sqlite3_bind_blob(s->next, 1, &last, sizeof last, SQLITE_STATIC);
    const bool ok = check(s, sqlite3_step(s->next), err);
    const void *bytes = sqlite3_column_blob(s->next, 0);
    if ((*found = ok && sqlite3_column_bytes(s->next, 0) == sizeof *key))
        memcpy(key, bytes, sizeof *key);
    sqlite3_reset(s->next);
    pthread_mutex_unlock(&s->lock);
    return ok;
}

bool store_export(store *s, const store_key *texts, size_t count, buffer *parcel, error *err)
{
    arena memory = {};
    store_key asked = {};
    bool ok = true;
    for (bool found = true; ok && found; ok = ok && next_question(s, &asked, &found, err)) {
        for (size_t i = 0; ok && i < count; i++, arena_reset(&memory)) {
            store_entry e = {.key = {asked.question, {texts[i].text[0], texts[i].text[1]}}};
            ok = store_get(s, &e, &memory, err) &&
                 (!e.value.data || (PARCEL_PUT(parcel, e, err) &&
                                    parcel_put(parcel, e.value.data, e.value.size, err)));
        }
    }
    arena_free(&memory);
    return ok;
}

bool store_import(store *s, str parcel, error *err)
{
    arena memory = {};
    ARRAY(store_entry) lacking = {};
    bool ok = true;
    for (; ok && parcel.size > 0; arena_reset(&memory)) {
        store_entry given = PARCEL_TAKE(&parcel, store_entry), own = given;
        given.value = parcel_take(&parcel);
        ok = store_get(s, &own, &memory, err) &&
             (own.value.data || array_push(&lacking, given, err));
    }
    ok = ok && (lacking.count == 0 || store_put(s, lacking.items, lacking.count, err));
    array_free(&lacking);
    arena_free(&memory);
    return ok;
}
