/* Reports on demand and at exit. */
#include "probe/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/system.h"
#include "report/text.h"

static enum sf_status take(struct sf_probe_snapshot *snapshot, struct sf_error *err)
{
    SF_TRY(sf_process_snapshot(snapshot, err));
    SF_TRY(sf_snapshot_take(snapshot, err));
    snapshot->pair_seconds = sf_process_pair_ticks() * snapshot->seconds_per_tick;
    return SF_OK;
}

enum sf_status sf_probe_read(const char *name, enum sf_probe_window window,
                             struct sf_probe_figures *out, struct sf_error *err)
{
    if ((unsigned)window > SF_LAST_24H)
        return sf_fail(err, SF_INVALID, "%d is not one window", (int)window);
    struct sf_probe_snapshot snapshot;
    SF_TRY(sf_process_snapshot(&snapshot, err));
    uint32_t id = sf_profiler_find(snapshot.profiler, name);
    if (!id)
        return sf_fail(err, SF_INVALID, "no probe called '%s' has begun", name);
    struct sf_probe_row row = sf_snapshot_row(&snapshot, id);
    *out = sf_snapshot_figures(&snapshot, &row, window);
    return SF_OK;
}

static enum sf_status print_json(struct sf_probe_snapshot *snapshot, enum sf_probe_window window,
                                 FILE *out, struct sf_error *err)
{
    struct sf_text text = { 0 };
    json_t *report = sf_snapshot_json(snapshot, window);
    if (report)
        sf_text_json(&text, report);
    sf_text_put(&text, "\n");
    enum sf_status status = report && !text.failed ? SF_OK : sf_fail_memory(err);
    if (status == SF_OK)
        fwrite(text.data, 1, text.length, out);
    sf_text_free(&text);
    json_decref(report);
    return status;
}

/* In one write, so that processes that share a file or a terminal do not mix their lines. */
static enum sf_status write_report(struct sf_probe_snapshot *snapshot, enum sf_probe_format format,
                                   enum sf_probe_window window, FILE *out, struct sf_error *err)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    if (!memory)
        return sf_fail_memory(err);
    enum sf_status status = format == SF_PROBE_JSON
                                ? print_json(snapshot, window, memory, err)
                                : sf_snapshot_print(snapshot, window, memory, err);
    if (fclose(memory) != 0 && status == SF_OK)
        status = sf_fail_memory(err);
    if (status == SF_OK && (fwrite(text, 1, length, out) != length || fflush(out) != 0))
        status = sf_fail_errno(err, "cannot write the probes' report");
    free(text);
    return status;
}

enum sf_status sf_probe_report(FILE *out, enum sf_probe_format format, enum sf_probe_window window,
                               struct sf_error *err)
{
    if ((unsigned)window > SF_EVERY_WINDOW)
        return sf_fail(err, SF_INVALID, "%d is not a window", (int)window);
    if ((unsigned)format > SF_PROBE_JSON)
        return sf_fail(err, SF_INVALID, "%d is not a report format", (int)format);
    struct sf_probe_snapshot snapshot;
    SF_TRY(take(&snapshot, err));
    enum sf_status status = write_report(&snapshot, format, window, out, err);
    sf_snapshot_free(&snapshot);
    return status;
}

enum sf_status sf_probe_dump(const char *path, struct sf_error *err)
{
    struct sf_probe_snapshot snapshot;
    SF_TRY(take(&snapshot, err));
    enum sf_status status = sf_snapshot_dump(&snapshot, path, err);
    sf_snapshot_free(&snapshot);
    return status;
}

static enum sf_status append_report(const char *path, enum sf_probe_format format,
                                    enum sf_probe_window window, struct sf_error *err)
{
    if (strcmp(path, "-") == 0)
        return sf_probe_report(stderr, format, window, err);
    sf_caller_enter();
    FILE *file = fopen(path, "ae");
    enum sf_status status = file ? SF_OK : sf_fail_errno(err, "cannot open %s", path);
    sf_caller_leave();
    if (!file)
        return status;
    setvbuf(file, NULL, _IONBF, 0);
    status = sf_probe_report(file, format, window, err);
    if (fclose(file) != 0 && status == SF_OK)
        status = sf_fail_errno(err, "cannot write %s", path);
    return status;
}

/* The run is over and cannot be asked to choose again, so a name that is taken gains the pid. */
static enum sf_status dump_somewhere(const char *path, bool forked, struct sf_error *err)
{
    char other[PATH_MAX];
    if (!forked && sf_probe_dump(path, err) == SF_OK)
        return SF_OK;
    SF_TRY(sf_path(other, err, "%s.%d", path, (int)getpid()));
    return sf_probe_dump(other, err);
}

/* The library's only diagnostic: the user asked for this output, and there is no caller to tell. */
static void complain(enum sf_status status, const struct sf_error *err)
{
    if (status != SF_OK)
        fprintf(stderr, "sfkit probes: %s\n", err->message);
}

void sf_probe_report_at_exit(bool forked)
{
    const char *path;
    struct sf_error err;
    if ((path = sf_system_variable("SFKIT_PROBE_TABLE")))
        complain(append_report(path, SF_PROBE_TABLE, SF_SINCE_START, &err), &err);
    if ((path = sf_system_variable("SFKIT_PROBE_JSON")))
        complain(append_report(path, SF_PROBE_JSON, SF_EVERY_WINDOW, &err), &err);
    if ((path = sf_system_variable("SFKIT_PROBE_DUMP")))
        complain(dump_somewhere(path, forked, &err), &err);
}
