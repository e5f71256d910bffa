#include "report/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/caller.h"
#include "report/json.h"
#include "report/text.h"

struct sf_dump {
    struct sf_dump_options options;
    struct sf_text path, line;
    int fd;
    bool created, regular, has_header;
    uint64_t samples;
};

static const char *batch_job(void)
{
    static const char *const variables[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };
    for (size_t i = 0; i < SF_COUNT(variables); i++) {
        const char *job = getenv(variables[i]);
        if (job && *job)
            return job;
    }
    return NULL;
}

/* A name from the environment stays one part of the path. */
static void put_name(struct sf_text *path, const char *name)
{
    for (; *name; name++)
        sf_text_add(path, *name == '/' ? "_" : name, 1);
}

static enum sf_status expand(const char *pattern, struct sf_text *path, struct sf_error *err)
{
    for (const char *at = pattern; *at; at++) {
        char host[256] = "";
        if (*at != '%' || *++at == '%') {
            sf_text_add(path, at, 1);
        } else if (*at == 'h') {
            gethostname(host, sizeof host - 1);
            put_name(path, host);
        } else if (*at == 'j') {
            const char *job = batch_job();
            put_name(path, job ? job : "nojob");
        } else {
            return sf_fail(err, SF_INVALID, "in %s, only %%h, %%j and %%%% can follow a %%",
                           pattern);
        }
    }
    sf_text_add(path, "", 1);
    return path->failed ? sf_fail_memory(err) : SF_OK;
}

static enum sf_status check_unused(struct sf_dump *dump, struct sf_error *err)
{
    struct stat found;
    if (fstat(dump->fd, &found) != 0)
        return sf_fail_errno(err, "cannot examine %s", dump->path.data);
    dump->regular = S_ISREG(found.st_mode);
    if (dump->regular && found.st_size > 0 && !dump->options.overwrite) {
        dump->created = false;
        return sf_fail(err, SF_INVALID, "%s already has data; name another file or use --overwrite",
                       dump->path.data);
    }
    return SF_OK;
}

static enum sf_status create(struct sf_dump *dump, struct sf_error *err)
{
    const char *path = dump->path.data;
    sf_caller_enter();
    dump->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    dump->created = dump->fd >= 0;
    if (!dump->created && errno == EEXIST)
        dump->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    int cause = errno;
    sf_caller_leave();
    if (dump->fd < 0)
        return sf_fail(err, SF_INVALID, "cannot create %s: %s", path, strerror(cause));
    return check_unused(dump, err);
}

enum sf_status sf_dump_open(const struct sf_dump_options *options, struct sf_dump **out,
                            struct sf_error *err)
{
    struct sf_dump *dump = malloc(sizeof *dump);
    if (!dump)
        return sf_fail_memory(err);
    *dump = (struct sf_dump){ .options = *options, .fd = -1 };
    enum sf_status status = expand(options->path, &dump->path, err);
    if (status == SF_OK)
        status = create(dump, err);
    if (status == SF_OK)
        *out = dump;
    else
        sf_dump_close(dump, NULL);
    return status;
}

static json_t *own_members(const struct sf_dump_options *options)
{
    json_t *command = json_array();
    for (char *const *word = options->command; word && *word; word++)
        json_array_append_new(command, **word ? sf_json_text(*word) : json_string(""));
    char started[32];
    struct tm utc;
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&(time_t){ time(NULL) }, &utc));
    return json_pack("{ss si ss ss so so ss so}", "format", "sfkit-dump", "format_version",
                     SF_DUMP_VERSION, "sfkit", SFKIT_VERSION, "kind", options->kind, "command",
                     command, "tags", options->tags ? json_incref(options->tags) : json_object(),
                     "started", started, "job", sf_json_text(batch_job()));
}

static enum sf_status end_line(struct sf_dump *dump, struct sf_error *err)
{
    sf_text_put(&dump->line, "\n");
    return sf_text_flush(&dump->line, dump->fd, dump->path.data, err);
}

enum sf_status sf_dump_header(struct sf_dump *dump, json_t *header, struct sf_error *err)
{
    json_t *whole = own_members(&dump->options);
    dump->line.failed |= json_object_update(whole, header) != 0;
    sf_text_json(&dump->line, whole);
    json_decref(whole);
    json_decref(header);

    SF_TRY(check_unused(dump, err)); /* again: another run may have got there first */
    if (dump->regular && dump->options.overwrite && ftruncate(dump->fd, 0) != 0)
        return sf_fail_errno(err, "cannot overwrite %s", dump->path.data);
    SF_TRY(end_line(dump, err));
    dump->has_header = true;
    return SF_OK;
}

static void put_list(struct sf_text *line, const uint64_t *values, const bool *present,
                     size_t count)
{
    sf_text_put(line, "[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            sf_text_put(line, ",");
        if (values && (!present || present[i]))
            sf_text_number(line, values[i], 0);
        else
            sf_text_put(line, "null");
    }
    sf_text_put(line, "]");
}

static void put_number(struct sf_text *line, const char *before, uint64_t value)
{
    sf_text_put(line, before);
    sf_text_number(line, value, 0);
}

/* By hand: jansson has no unsigned 64-bit integers, and this is the sampler's hot path. */
enum sf_status sf_dump_sample(struct sf_dump *dump, const struct sf_dump_sample *sample,
                              struct sf_error *err)
{
    struct sf_text *line = &dump->line;
    put_number(line, "{\"sample\":", dump->samples++);
    put_number(line, ",\"ns\":", sample->ns);
    put_number(line, ",\"tsc\":", sample->tsc);
    if (sample->opens)
        sf_text_put(line, ",\"opens\":true");
    if (sample->end)
        sf_text_printf(line, ",\"end\":\"%s\"", sample->end);
    const char *name;
    json_t *value;
    json_object_foreach (sample->extra, name, value) {
        sf_text_printf(line, ",\"%s\":", name);
        sf_text_json(line, value);
    }
    sf_text_put(line, ",\"read_ns\":");
    put_list(line, sample->read_ns, NULL, sample->reader_count);
    sf_text_put(line, ",\"values\":");
    put_list(line, sample->values, sample->present, sample->value_count);
    sf_text_put(line, "}");
    return end_line(dump, err);
}

const char *sf_dump_path(const struct sf_dump *dump)
{
    return dump->path.data;
}

enum sf_status sf_dump_close(struct sf_dump *dump, struct sf_error *err)
{
    if (!dump)
        return SF_OK;
    enum sf_status status = SF_OK;
    if (dump->fd >= 0 && close(dump->fd) != 0)
        status = sf_fail_errno(err, "cannot write %s", dump->path.data);
    if (dump->created && !dump->has_header) {
        sf_caller_enter();
        unlink(dump->path.data);
        sf_caller_leave();
    }
    sf_text_free(&dump->path);
    sf_text_free(&dump->line);
    free(dump);
    return status;
}
