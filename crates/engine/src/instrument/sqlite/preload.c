// Preloaded into measured programs, to log the statements that they run through a shared libsqlite3.
//
// It stands in for sqlite3_step and leaves SQLite's one trace callback to the program. The format of
// the log is described in events.rs.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OK = 0, ABORT = 4, NO_MEMORY = 7, MISUSE = 21, ROW = 100 };
enum { FULL_SCAN_STEPS = 1, AUTOMATIC_INDEX_ROWS = 3 };
enum { SLOTS = 16384, SLOT_BYTES = 256, MOST_TEXT_BYTES = 1 << 20, BUCKETS = 256 };

// The Python hook opens this name to learn whether its SQLite passes through here.
#define PROBE "file::memory:?vfs=evidence-probe"
#define CALLER __builtin_return_address(0)

typedef int (*RowCallback)(void *, int, char **, char **);

// The real functions for one calling address. A process may hold several copies of SQLite, and a
// statement must go back to the copy that made it.
typedef struct Api {
    void *caller;
    struct Api *next;
    // The caller is that copy itself, as when it reads its schema or runs a virtual table.
    int is_internal;
    int (*open)(const char *, void **);
    int (*open_v2)(const char *, void **, int, const char *);
    int (*prepare_v2)(void *, const char *, int, void **, const char **);
    int (*exec)(void *, const char *, RowCallback, void *, char **);
    int (*get_table)(void *, const char *, char ***, int *, int *, char **);
    int (*step)(void *);
    int (*reset)(void *);
    int (*finalize)(void *);
    int (*stmt_busy)(void *);
    int (*stmt_status)(void *, int, int);
    int (*column_count)(void *);
    char *(*column_name)(void *, int);
    char *(*column_text)(void *, int);
    const char *(*sql)(void *);
    const char *(*errmsg)(void *);
    const char *(*errstr)(int);
    char *(*mprintf)(const char *, ...);
} Api;

static Api *known[BUCKETS], *latest;
// Above zero inside a statement, whose triggers and functions may run others.
static __thread int depth __attribute__((tls_model("initial-exec")));
// The Python helper's `watch` sets this.
void (*evidence_sqlite_listener)(const char *);

static void *object_at(void *address) {
    Dl_info about;
    return dladdr(address, &about) ? about.dli_fbase : NULL;
}

// RTLD_NEXT cannot see a library that a plug-in loaded privately, as Python's modules do.
static void *scope_of(void *caller) {
    Dl_info about;
    void *own = dladdr(caller, &about) ? dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *step = own ? dlsym(own, "sqlite3_step") : NULL;
    return step && object_at(step) != object_at(&latest) ? own : RTLD_NEXT;
}

static Api *api_for(void *caller) {
    Api **bucket = &known[(uintptr_t)caller % BUCKETS];
    for (Api *api = __atomic_load_n(bucket, __ATOMIC_ACQUIRE); api; api = api->next) {
        if (api->caller == caller) return api;
    }
    Api *api = calloc(1, sizeof *api), *last = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);
    if (!api) abort();
    void *scope = scope_of(caller);
#define FIND(name) api->name = dlsym(scope, "sqlite3_" #name)
    FIND(open), FIND(open_v2), FIND(prepare_v2), FIND(exec), FIND(get_table), FIND(step);
    FIND(reset), FIND(finalize), FIND(stmt_busy), FIND(stmt_status), FIND(column_count);
    FIND(column_name), FIND(column_text), FIND(sql), FIND(errmsg), FIND(errstr), FIND(mprintf);
    // After a tail call, the return address lies in an object that does not link SQLite.
    if (!api->step && last) *api = *last;
    api->caller = caller;
    api->is_internal = object_at(caller) == object_at(api->step);
    api->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(bucket, &api->next, api, 0, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE)) {}
    if (api->step) __atomic_store_n(&latest, api, __ATOMIC_RELEASE);
    return api;
}

static void read_site(char *site) {
    const char *path = getenv("EVIDENCE_SITES");
    int table = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (table < 0) return;
    long threads[] = {syscall(SYS_gettid), getpid()};
    for (int at = 0; at < 2 && !*site; at++) {
        if (pread(table, site, SLOT_BYTES - 1, threads[at] % SLOTS * SLOT_BYTES) < 0) break;
    }
    close(table);
}

// The file is opened for each event, because a program may close every descriptor that it does not
// know. The tracer does not stop at pwrite, which appends all the same.
static void note(char kind, long amount, const char *text) {
    const char *path = getenv("EVIDENCE_SQLITE_EVENTS");
    char site[SLOT_BYTES] = "", *event = NULL;
    int log = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (log < 0) return;
    read_site(site);
    int length = asprintf(&event, "%c %d %ld %s%c%.*s%c", kind, getpid(), amount, site, 0, MOST_TEXT_BYTES, text, 0);
    if (length < 0 || pwrite(log, event, length, 0) != length) abort();
    free(event);
    close(log);
}

static const char *text_of(Api *api, void *statement) {
    return api->sql(statement) ?: "";
}

static int is_counted(Api *api, void *statement) {
    return statement && !api->is_internal && !depth;
}

static void note_scans(Api *api, void *statement) {
    long steps = api->stmt_status(statement, FULL_SCAN_STEPS, 1);
    steps += api->stmt_status(statement, AUTOMATIC_INDEX_ROWS, 1);
    if (steps) note('F', steps, text_of(api, statement));
}

static int step(Api *api, void *statement) {
    if (!is_counted(api, statement)) return api->step(statement);
    if (!api->stmt_busy(statement)) {
        note('S', 1, text_of(api, statement));
        if (evidence_sqlite_listener) evidence_sqlite_listener(text_of(api, statement));
    }
    depth++;
    int status = api->step(statement);
    depth--;
    if (status != ROW) note_scans(api, statement);
    return status;
}

int sqlite3_step(void *statement) {
    return step(api_for(CALLER), statement);
}

// A program may abandon a statement before its last row.
int sqlite3_reset(void *statement) {
    Api *api = api_for(CALLER);
    if (is_counted(api, statement)) note_scans(api, statement);
    return api->reset(statement);
}

int sqlite3_finalize(void *statement) {
    Api *api = api_for(CALLER);
    if (is_counted(api, statement)) note_scans(api, statement);
    return api->finalize(statement);
}

static int pass_row(Api *api, void *statement, RowCallback callback, void *context) {
    int columns = api->column_count(statement);
    char **values = calloc(2 * columns + 1, sizeof *values), **names = values + columns + 1;
    if (!values) return NO_MEMORY;
    for (int at = 0; at < columns; at++) {
        values[at] = api->column_text(statement, at);
        names[at] = api->column_name(statement, at);
    }
    int status = callback(context, columns, values, names) ? ABORT : OK;
    free(values);
    return status;
}

// The real one steps its statements from inside the library, where they would pass for its own.
int sqlite3_exec(void *db, const char *script, RowCallback callback, void *context, char **error) {
    Api *api = api_for(CALLER);
    if (!is_counted(api, db)) return api->exec(db, script, callback, context, error);
    int status = OK, refusal = OK;
    while (status == OK && script && *script) {
        void *statement = NULL;
        status = api->prepare_v2(db, script, -1, &statement, &script);
        if (!statement) continue;
        while (refusal == OK && step(api, statement) == ROW) {
            refusal = callback ? pass_row(api, statement, callback, context) : OK;
        }
        note_scans(api, statement);
        status = api->finalize(statement);
        status = refusal ?: status;
    }
    const char *cause = refusal ? api->errstr(refusal) : api->errmsg(db);
    if (error) *error = status == OK ? NULL : api->mprintf("%s", cause);
    return status;
}

int sqlite3_get_table(void *db, const char *script, char ***cells, int *rows, int *columns, char **error) {
    Api *api = api_for(CALLER);
    if (is_counted(api, db)) note('S', 1, script);
    return api->get_table(db, script, cells, rows, columns, error);
}

int sqlite3_open(const char *name, void **db) {
    Api *api = api_for(CALLER);
    if (!api->is_internal) note('O', 0, "");
    return api->open ? api->open(name, db) : MISUSE;
}

int sqlite3_open_v2(const char *name, void **db, int flags, const char *file_system) {
    Api *api = api_for(CALLER);
    if (api->is_internal) return api->open_v2(name, db, flags, file_system);
    int is_probe = name && !strcmp(name, PROBE);
    if (!is_probe) note('O', 0, "");
    return api->open_v2 ? api->open_v2(is_probe ? ":memory:" : name, db, flags, file_system) : MISUSE;
}
