/* An ensemble as a dump (docs/formats.md). */
#include "counters/record.h"
#include "mapping/slices.h"
#include "report/json.h"
#include "tools/sftest/members.h"
#include "tools/sftest/session.h"

enum sf_status record_header(const struct session *session, struct sf_error *err)
{
    if (!session->dump)
        return SF_OK;
    json_t *header = sf_record_header(session->platform, session->counters);
    json_t *maps = session->slices ? sf_slices_checksums(session->slices) : json_null();
    json_t *own = json_pack("{sO so so}", "access", json_object_get(session->results, "access"),
                            "maps", maps, "run", describe_settings(session));
    if (json_object_update_new(header, own) == 0)
        return sf_dump_header(session->dump, header, err);
    json_decref(header);
    return sf_fail_memory(err);
}

static struct sf_dump_sample sample_of(const struct session *session,
                                       const struct sf_snapshot *snapshot, bool counted)
{
    const struct sf_counters *counters = session->counters;
    return (struct sf_dump_sample){
        .ns = snapshot->ns,
        .tsc = snapshot->tsc,
        .read_ns = snapshot->read_ns,
        .reader_count = counters ? counters->reader_count : 0,
        .values = counted ? snapshot->values : NULL,
        .value_count = counters ? counters->column_count : 0,
    };
}

static json_t *thread_times(const struct sf_leg *leg, size_t threads)
{
    json_t *times = json_array();
    for (size_t t = 0; t < threads; t++)
        json_array_append_new(times, json_pack("[II]", (json_int_t)leg->times[t].start_ns,
                                               (json_int_t)leg->times[t].stop_ns));
    return times;
}

static json_t *leg_members(const struct session *session, const struct sf_result *result,
                           size_t leg)
{
    const struct sf_array *array = &result->array;
    const struct sf_trial *trial = &result->trial;
    return json_pack("{s{sI so sI sb so sI so*} so*}", "trial", "index", (json_int_t)result->index,
                     "pages", sf_json_addresses(array->pages, sf_array_page_count(array)), "offset",
                     (json_int_t)array->offset, "picked", result->picked, "threads",
                     thread_times(&trial->legs[leg], session->workload.threads), "passes",
                     (json_int_t)trial->legs[leg].passes, "continues",
                     leg + 1 < trial->leg_count ? json_true() : NULL, "flags",
                     trial->flags ? flags_value(trial->flags) : NULL);
}

enum sf_status record_trial(const struct session *session, const struct sf_result *result,
                            struct sf_error *err)
{
    for (size_t i = 0; session->dump && i < result->trial.leg_count; i++) {
        const struct sf_leg *leg = &result->trial.legs[i];
        bool counted = !leg->overran && !(result->trial.flags & SF_FLAG_MOVED);
        struct sf_dump_sample sample = sample_of(session, &leg->before, counted);
        sample.opens = true;
        SF_TRY(sf_dump_sample(session->dump, &sample, err));

        sample = sample_of(session, &leg->after, counted);
        sample.extra = leg_members(session, result, i);
        enum sf_status status =
            sample.extra ? sf_dump_sample(session->dump, &sample, err) : sf_fail_memory(err);
        json_decref(sample.extra);
        SF_TRY(status);
    }
    return SF_OK;
}

enum sf_status record_end(const struct session *session, enum sf_status outcome,
                          struct sf_error *err)
{
    if (!session->dump)
        return SF_OK;
    struct sf_machine *machine = session->platform->machine;
    struct sf_snapshot now = { .ns = sf_machine_now_ns(machine),
                               .tsc = sf_machine_now_tsc(machine) };
    struct sf_dump_sample sample = sample_of(session, &now, false);
    sample.end = outcome == SF_OK            ? "complete"
                 : outcome == SF_INTERRUPTED ? "interrupted"
                                             : "failed";
    return sf_dump_sample(session->dump, &sample, err);
}
