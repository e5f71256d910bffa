/* sftest's main job: options in, an ensemble of trials, results out. */
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "mapping/slices.h"
#include "report/json.h"
#include "tools/cli/tool.h"
#include "tools/sftest/commands.h"
#include "tools/sftest/members.h"
#include "tools/sftest/session.h"
#include "tools/sftest/workload.h"

static struct {
    struct sf_plan plan;
    uint64_t passes;
    enum sf_kernel kernel;
    const char *events;
    bool offsets, verbose;
} given;

static enum sf_status set_kernel(const struct cli_option *option, const char *text,
                                 struct sf_error *err)
{
    return sf_parse_kernel(text, option->target, err);
}

static const struct cli_option options[] = {
    { "trials", 'n', "N", "trials, each on other pages (default 10)", cli_number,
      &given.plan.trials, .min = 1, .max = SF_MAX_TRIALS },
    { "pick", 0, NULL, "pick pages that do not conflict, and show before and after", cli_flag,
      .target = &given.plan.pick },
    { "verbose", 'v', NULL, "show every thread, CHA and channel of every trial", cli_flag,
      .target = &given.verbose },
    { .more = cli_dump_options },
    { .more = cli_common_options },
    { .help = "The workload:" },
    { .more = sftest_workload_options },
    { "pool", 0, "SIZE", "or the pool's size outright", cli_size, &given.plan.pool_bytes,
      .min = 4096, .max = UINT64_C(1) << 44 },
    { "passes", 0, "N", "passes over the array in one trial (default 1000)", cli_number,
      &given.passes, .min = 1, .max = SF_MAX_PASSES },
    { "kernel", 0, "NAME", "sum (vectorised, the default), reduction (plain OpenMP) or write",
      set_kernel, .target = &given.kernel },
    { "offsets", 0, NULL, "sweep the array's start through a 1 GiB page", cli_flag,
      .target = &given.offsets },
    { "offset-step", 0, "SIZE", "the sweep's step (default 2M)", cli_size, &given.plan.offset_step,
      .min = SF_LINE_BYTES, .max = 1 << 30 },
    { .help = "The counters:" },
    { "events", 'c', "EVENTS", "default, mesh, none, or a list from 'sfinfo events'", cli_text,
      .target = &given.events },
    { .more = cli_perfmon_options },
    { .more = cli_access_options },
    { .more = cli_profile_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sftest [OPTION]...\n"
             "       sftest explain DUMP             why were the slow trials slow?\n"
             "       sftest run [--pick] -- COMMAND  run a program on picked pages\n"
             "Each core of a socket sums an array that fits its L2. sftest shows how often the\n"
             "snoop filter throws it out all the same, and what that costs.",
    .options = options,
    .footer = "Without a Xeon at hand, try: sftest --machine sim:skx24",
};

static void complete_plan(struct sf_plan *plan)
{
    const struct sftest_workload *workload = &sftest_workload;
    plan->page_size = workload->page_size;
    plan->or_transparent = !workload->page_size_given;
    plan->pool_factor = workload->pool_factor_given ? workload->pool_factor : 0;
    if (plan->pool_factor && plan->pool_bytes)
        cli_misuse("give either --pool or --pool-factor");
    if (!given.offsets && !plan->offset_step)
        return;
    if (plan->pick)
        cli_misuse("--offsets stays within the same pages, so it cannot go with --pick");
    if (workload->page_size_given && workload->page_size != SF_PAGE_1G)
        cli_misuse("--offsets sweeps within 1 GiB pages; leave out --page-size");
    if (plan->offset_step % SF_LINE_BYTES)
        cli_misuse("--offset-step must be a multiple of %d bytes", SF_LINE_BYTES);
    plan->page_size = SF_PAGE_1G;
    if (!plan->offset_step)
        plan->offset_step = SF_HUGE_BYTES;
}

static enum sf_status choose_events(struct session *session, struct sf_error *err)
{
    const char *events = given.events ? given.events : "default";
    if (strcasecmp(events, "none") == 0)
        return SF_OK;
    return sf_events_of(session->platform, cli.perfmon, events, &session->events, err);
}

/* The experiment does without maps, so their absence is worth a word only if they were named. */
static enum sf_status find_maps(struct session *session, struct sf_error *err)
{
    struct sf_error cause;
    enum sf_status status =
        sf_slices_open_for(session->platform, sftest_workload.dir, &session->slices, &cause);
    if (status == SF_OK)
        return sf_conflicts_init(&session->tally, (struct sf_filter_model){ 1, UINT_MAX },
                                 session->slices, err);
    if (status != SF_UNAVAILABLE || sftest_workload.dir)
        cli_note("going on without slice maps: %s", cause.message);
    return SF_OK;
}

static void remark_on_pool(const struct session *session)
{
    const struct sf_ensemble *ensemble = &session->ensemble;
    const struct sf_pages *pool = ensemble->pool;
    size_t clusters =
        sf_topology_clusters(&ensemble->machine->is.topology, session->workload.socket);
    if (clusters > 1 && session->workload.node >= 0)
        cli_note("the socket has %zu sub-NUMA clusters; the threads and pages are on node %d",
                 clusters, session->workload.node);
    else if (clusters > 1)
        cli_note("the threads span sub-NUMA clusters but the pages do not, which crowds one "
                 "cluster's slices; keep --cpus within one node");
    if (pool->size != ensemble->plan.page_size)
        cli_note("%s; going on with transparent huge pages", ensemble->shortage.message);
    if (ensemble->plan.trials > ensemble->offset_count && pool->count < 2 * ensemble->pages_a_trial)
        cli_note("trials will be much alike: each takes %zu of the pool's %zu page%s; %s",
                 ensemble->pages_a_trial, pool->count, plural((double)pool->count),
                 pool->count == ensemble->pages_wanted ? "ask for a larger --pool"
                 : pool->size == SF_PAGE_4K  ? "vm.max_map_count or the free memory allows no more"
                 : pool->size == SF_PAGE_THP ? "the kernel gave no more"
                                             : "reserve more");
    if (!pool->physical)
        cli_note("the pages' physical addresses are hidden without CAP_SYS_ADMIN; "
                 "run as root to record them");
}

/* Without an uncore there is little to lose, so counters that nobody asked for by name may go. */
static enum sf_status open_experiment(struct session *session, struct sf_error *err)
{
    struct sf_platform *platform = session->platform;
    enum sf_status status = sf_experiment_open(platform, &session->workload, &session->events,
                                               &session->experiment, err);
    bool refused = status == SF_DENIED || status == SF_UNAVAILABLE || status == SF_BUSY;
    if (!refused || given.events || cli.platform.access != SF_ACCESS_AUTO ||
        sf_platform_need(platform, SF_UNIT_CHA, NULL) == SF_OK)
        return status;
    session->refusal = *err;
    return sf_experiment_open(platform, &session->workload, NULL, &session->experiment, err);
}

/* Whatever can be refused is, before the first register is written. */
static enum sf_status open_session(struct session *session, struct sf_error *err)
{
    SF_TRY(cli_open_platform(&session->platform, err));
    struct sf_machine *machine = session->platform->machine;
    session->workload = (struct sf_workload){ .kernel = given.kernel, .passes = given.passes };
    SF_TRY(sftest_make_workload(machine, &session->workload, err));
    SF_TRY(choose_events(session, err));
    if (cli.dump.path)
        SF_TRY(sf_dump_open(&cli.dump, &session->dump, err));
    SF_TRY(find_maps(session, err));
    SF_TRY(sf_ensemble_open(&session->ensemble, machine, &session->workload, &given.plan, err));
    remark_on_pool(session);
    SF_TRY(open_experiment(session, err));
    session->counters = sf_experiment_counters(session->experiment);

    session->results = describe_setup(session);
    if (!session->results)
        return sf_fail_memory(err);
    session->trials = json_object_get(session->results, "trials");
    session->before = json_object_get(session->results, "before");
    return record_header(session, err);
}

static void close_session(struct session *session)
{
    json_decref(session->results);
    sf_experiment_close(session->experiment, NULL);
    sf_dump_close(session->dump, NULL);
    sf_ensemble_close(&session->ensemble);
    sf_conflicts_free(&session->tally);
    if (session->slices)
        sf_slices_close(session->slices);
    sf_event_set_free(&session->events);
    sf_workload_free(&session->workload);
}

static void note_failure(struct session *session, const struct sf_result *result)
{
    sf_progress_clear(&session->progress);
    session->failed++;
    cli_note("trial %" PRIu64 " failed: %s", result->index,
             result->failure ? result->failure
             : result->trial.flags & SF_FLAG_REPROGRAMMED
                 ? "another program reprogrammed or borrowed the counters"
                 : "a counter jumped further than any hardware could count");
}

static enum sf_status take_result(void *context, const struct sf_result *result,
                                  struct sf_error *err)
{
    struct session *session = context;
    SF_TRY(record_trial(session, result, err));
    if (result->trial.flags & SF_FLAGS_VOIDING_COUNTS)
        note_failure(session, result);
    if (result->trial.instructions)
        json_object_set_new(session->results, "instructions",
                            sf_json_text(result->trial.instructions));

    json_t *trial = describe_trial(session, result, given.verbose);
    bool is_before = session->before && !result->picked;
    if (json_array_append_new(is_before ? session->before : session->trials, trial) != 0)
        return sf_fail_memory(err);
    if (!cli.json) {
        if (given.verbose) {
            sf_progress_clear(&session->progress);
            SF_TRY(show_trial(trial, err));
        }
        /* The summary needs neither, and with 4 KiB pages they would soon fill the memory. */
        json_object_del(trial, "pages");
        json_object_del(trial, "counts");
    }
    sf_progress_update(&session->progress, json_array_size(session->trials));
    return ferror(stdout) ? sf_fail(err, SF_IO, "stopped before the last trial") : SF_OK;
}

static enum sf_status print_results(struct session *session, struct sf_error *err)
{
    SF_TRY(summarise(session, err));
    if (!cli.json)
        return show_summary(session->results, given.verbose, err);
    bool simulated = session->platform->machine->is.simulated;
    return cli_print_json(simulated, json_incref(session->results), err);
}

/* The first failure is the one to return. A later one must still be heard of. */
static void follow(enum sf_status *status, struct sf_error *err, enum sf_status later,
                   const struct sf_error *cause)
{
    if (later != SF_OK && *status == SF_OK)
        *status = sf_fail(err, later, "%s", cause->message);
    else if (later != SF_OK)
        cli_note("%s", cause->message);
}

/* However the trials end, the registers go back first and the finished ones are reported. */
static enum sf_status measure(struct session *session, struct sf_error *err)
{
    if (!cli.json)
        show_setup(session->results);
    session->progress = sf_progress_start("trials", session->ensemble.plan.trials);
    enum sf_status status = sf_ensemble_run(&session->ensemble, session->experiment,
                                            session->slices, take_result, session, err);
    sf_progress_clear(&session->progress);
    json_object_set_new(session->results, "complete", json_boolean(status == SF_OK));

    struct sf_error cause;
    follow(&status, err, record_end(session, status, &cause), &cause);
    follow(&status, err, sf_experiment_close(session->experiment, &cause), &cause);
    follow(&status, err, sf_dump_close(session->dump, &cause), &cause);
    session->experiment = NULL;
    session->counters = NULL;
    session->dump = NULL;
    follow(&status, err, print_results(session, &cause), &cause);
    if (status == SF_OK && session->failed)
        return sf_fail(err, SF_DISTURBED, "%zu trial%s failed; what was void is left out",
                       session->failed, plural((double)session->failed));
    return status;
}

int sftest_measure(int argc, char **argv)
{
    cli_parse(&syntax, argc, argv);
    complete_plan(&given.plan);

    struct session session = { 0 };
    struct sf_error err;
    enum sf_status status = open_session(&session, &err);
    if (status == SF_OK)
        status = measure(&session, &err);
    close_session(&session);
    return cli_finish(status, &err);
}
