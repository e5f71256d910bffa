/* sftest run: a COMMAND whose large allocations come from a pool of pages, picked or not. */
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/command.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "mapping/slices.h"
#include "report/json.h"
#include "shim/ledger.h"
#include "snoop/pick.h"
#include "snoop/pick_pool.h"
#include "tools/cli/tool.h"
#include "tools/sftest/commands.h"
#include "tools/sftest/workload.h"

#define SHIM "sfkit/libsfkit-shim.so"

enum {
    DEFAULT_POOL_BYTES = 1 << 30,
    DEFAULT_SMALL_POOL_BYTES = 32 << 20, /* of 4 KiB pages, which take far longer to pick */
    LEAST_LARGE_BYTES = 128 << 10,       /* where the C library, too, stops using its heap */
    FIRST_DESCRIPTOR = 100,              /* above those that shell scripts redirect */
    REPORT_PASSES = 100,
};

static bool pick;
static uint64_t pool_bytes, min_bytes;

static const struct cli_option options[] = {
    { "pick", 0, NULL, "choose pages that do not conflict", cli_flag, .target = &pick },
    { "pool", 0, "SIZE",
      "all the large allocations at once (default: up to 1G, or 32M of 4K pages)", cli_size,
      &pool_bytes, .min = 1, .max = UINT64_C(1) << 44 },
    { "min-bytes", 0, "SIZE",
      "the smallest request to place (default: a quarter page, at least 128K)", cli_size,
      &min_bytes, .min = 4096, .max = UINT64_C(1) << 44 },
    { .more = cli_common_options },
    { .help = "The threads that COMMAND runs, and the memory that each keeps in its L2:" },
    { .more = sftest_workload_options },
    { .help = "Counters:" },
    { .more = cli_access_options },
    { 0 },
};

static const struct cli_syntax syntax = {
    .usage = "Usage: sftest run [--pick] [OPTION]... -- COMMAND [ARGUMENT]...\n"
             "Runs COMMAND as the calling user, with its large allocations served from one pool of "
             "pages.",
    .options = options,
    .footer = "The exit status is COMMAND's, once it has been started.",
    .takes_command = true,
};

struct launch {
    struct sf_machine *machine;
    struct sf_workload workload;
    struct sf_pages *pool;
    struct sf_buffer_report report;
    char shim[PATH_MAX];
    int pool_fd, ledger_fd; /* left open for COMMAND */
    struct sf_ledger *ledger;
    size_t ledger_bytes;
    int exit_status; /* -1 until COMMAND has ended */
    double seconds;
};

/* In lib/ beside this program's bin/, in a build folder and in an installation alike. */
static enum sf_status find_shim(char shim[static PATH_MAX], struct sf_error *err)
{
    char self[PATH_MAX], beside[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return sf_fail_errno(err, "cannot find this program through /proc/self/exe");
    *strrchr(self, '/') = '\0';
    SF_TRY(sf_path(beside, err, "%s/../lib/" SHIM, self));
    if (!realpath(beside, shim))
        return sf_fail_errno(err, "cannot find %s", beside);
    if (strpbrk(shim, " :"))
        return sf_fail(err, SF_UNAVAILABLE,
                       "LD_PRELOAD cannot name %s; install sfkit under a path without spaces or "
                       "colons",
                       shim);
    sf_caller_enter();
    int fd = open(shim, O_RDONLY | O_CLOEXEC);
    enum sf_status status = fd < 0 ? sf_fail_errno(err, "COMMAND cannot load %s", shim) : SF_OK;
    sf_caller_leave();
    if (fd >= 0)
        close(fd);
    return status;
}

static void remark_on_store(const struct sf_platform *platform, const char *dir)
{
    struct sf_slices *slices = NULL;
    struct sf_error cause;
    if (sf_slices_open_for(platform, dir, &slices, &cause) == SF_UNAVAILABLE)
        cli_note("going on without slice maps: %s", cause.message);
    sf_slices_close(slices);
}

static enum sf_status make_pool(struct launch *launch, struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(cli_open_platform(&platform, err));
    launch->machine = platform->machine;
    launch->workload.passes = REPORT_PASSES;
    SF_TRY(sftest_make_workload(launch->machine, &launch->workload, err));

    const struct sftest_workload *given = &sftest_workload;
    if (pick && given->dir)
        remark_on_store(platform, given->dir);
    uint64_t usual = given->page_size == SF_PAGE_4K ? DEFAULT_SMALL_POOL_BYTES : DEFAULT_POOL_BYTES;
    const struct sf_pool_request request = {
        .bytes = pool_bytes ? pool_bytes : usual,
        .or_less = !pool_bytes,
        .page_size = given->page_size,
        .or_transparent = !given->page_size_given,
        .inheritable = true,
        .factor = pick ? (unsigned)given->pool_factor : 1,
        .dir = given->dir,
    };
    return sf_pick_pool(platform, &launch->workload, &request, &launch->pool, &launch->report, err);
}

static enum sf_status share(int fd, int *shared, struct sf_shared_file *file, struct sf_error *err)
{
    struct stat status;
    *shared = fcntl(fd, F_DUPFD, FIRST_DESCRIPTOR);
    if (*shared < 0 || fstat(*shared, &status) != 0)
        return sf_fail_errno(err,
                             "cannot pass the pool on as descriptor %d or above (see ulimit -n)",
                             FIRST_DESCRIPTOR);
    *file = (struct sf_shared_file){ (uint64_t)*shared, status.st_dev, status.st_ino };
    return SF_OK;
}

/* Sealed, so that COMMAND cannot shrink it under us. We read only its counts afterwards. */
static enum sf_status map_ledger(struct launch *launch, struct sf_shared_file *file,
                                 struct sf_error *err)
{
    size_t bytes = sizeof(struct sf_ledger) + launch->pool->count * sizeof(struct sf_ledger_page);
    int fd = memfd_create("sfkit-ledger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *mapped = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, (off_t)bytes) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    enum sf_status status = mapped == MAP_FAILED
                                ? sf_fail_errno(err, "cannot make the pool's ledger")
                                : share(fd, &launch->ledger_fd, file, err);
    if (fd >= 0)
        close(fd);
    launch->ledger = mapped == MAP_FAILED ? NULL : mapped;
    launch->ledger_bytes = bytes;
    return status;
}

/* Each request takes whole pages, so small ones would mostly waste the pool. */
static uint64_t large_bytes(const struct sf_pages *pool)
{
    uint64_t quarter = pool->page_bytes / 4;
    return min_bytes ? min_bytes : MAX(quarter, LEAST_LARGE_BYTES);
}

static enum sf_status write_ledger(struct launch *launch, struct sf_shared_file *file,
                                   struct sf_error *err)
{
    const struct sf_pages *pool = launch->pool;
    if (!pool->data)
        return sf_fail(err, SF_UNAVAILABLE,
                       "a command cannot use the pages of %s; leave out --machine",
                       launch->machine->is.spec);
    SF_TRY(map_ledger(launch, file, err));
    struct sf_ledger *ledger = launch->ledger;
    ledger->pid_namespace = sf_own_pid_namespace();
    ledger->page_bytes = pool->page_bytes;
    ledger->page_count = pool->count;
    ledger->window_pages = sf_pick_window_pages(&launch->workload, pool->page_bytes);
    ledger->large_bytes = large_bytes(pool);
    for (size_t i = 0; i < pool->count; i++)
        ledger->pages[i].file_offset = pool->file_offsets[i];
    return share(pool->fd, &launch->pool_fd, &ledger->pool, err);
}

static enum sf_status run_command(struct launch *launch, char **argv, struct sf_shared_file ledger,
                                  struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    char where[128], *preload;
    const char *others = getenv("LD_PRELOAD");
    snprintf(where, sizeof where, SF_LEDGER_VARIABLE "=%d:%" PRIu64 ":%" PRIu64 ":%" PRIu64,
             SF_LEDGER_VERSION, ledger.fd, ledger.device, ledger.inode);
    if (asprintf(&preload, "LD_PRELOAD=%s%s%s", launch->shim, others ? ":" : "",
                 others ? others : "") < 0)
        return sf_fail_memory(err);

    struct sf_command command = { .argv = argv, .environment = (char *[]){ where, preload, NULL } };
    enum sf_status status = sf_command_prepare(&command, err);
    if (status == SF_OK) {
        uint64_t start_ns = sf_monotonic_ns();
        status = sf_command_start(&command, err);
        launch->exit_status = sf_command_wait(&command);
        launch->seconds = (double)(sf_monotonic_ns() - start_ns) / SF_NS_PER_S;
    }
    free(preload);
    return status;
}

static void tell_of_pool(const struct launch *launch)
{
    const struct sf_buffer_report *report = &launch->report;
    const struct sf_pages *pool = launch->pool;
    char size[24], evictions[64] = "";
    sf_format_size(size, pool->count * pool->page_bytes);
    if (!isnan(report->eviction_rate_after))
        snprintf(evictions, sizeof evictions, "; eviction rate %.4f before, %.4f after",
                 report->eviction_rate_before, report->eviction_rate_after);
    if (isnan(report->gb_per_s_after))
        cli_note("pool: %s of %s pages, not picked", size, sf_page_size_name(pool->size));
    else
        cli_note("pool: %s of %s pages, picked in %.2f s; %.1f GB/s before, %.1f after%s", size,
                 sf_page_size_name(pool->size), report->seconds, report->gb_per_s_before,
                 report->gb_per_s_after, evictions);
    if (pick && report->unpicked_bytes > 0)
        cli_note("its last %s is not picked: %s", sf_format_size(size, report->unpicked_bytes),
                 launch->workload.bytes_per_thread > launch->machine->is.topology.l2_bytes
                     ? "--bytes is more than an L2 holds, on any pages"
                     : "time ran out; pick on a quieter machine, or lower --pool");
}

static void tell_of_placement(const struct launch *launch, const char *name)
{
    const struct sf_ledger *ledger = launch->ledger;
    char placed[24], missed[24], size[24];
    if (ledger->programs == 0) {
        cli_note("nothing was placed: %s did not load the shim; is it static or set-user-ID?",
                 name);
        return;
    }
    cli_note("placed %s and missed %s, in requests of %s or more%s",
             sf_format_size(placed, ledger->placed_bytes),
             sf_format_size(missed, ledger->missed_bytes),
             sf_format_size(size, large_bytes(launch->pool)),
             ledger->shortages ? "; the pool ran out, so raise --pool" : "");
    if (ledger->moved_bytes > 0)
        cli_note("%s later moved to ordinary pages, for mprotect(), mremap() or the like",
                 sf_format_size(size, ledger->moved_bytes));
}

static enum sf_status print_json(const struct launch *launch, struct sf_error *err)
{
    const struct sf_buffer_report *report = &launch->report;
    const struct sf_ledger *ledger = launch->ledger;
    json_t *picked =
        isnan(report->gb_per_s_after)
            ? json_null()
            : json_pack("{sf sI so so so so}", "seconds", report->seconds, "unpicked_bytes",
                        (json_int_t)report->unpicked_bytes, "gb_per_s_before",
                        sf_json_real(report->gb_per_s_before), "gb_per_s_after",
                        sf_json_real(report->gb_per_s_after), "sf_eviction_rate_before",
                        sf_json_real(report->eviction_rate_before), "sf_eviction_rate_after",
                        sf_json_real(report->eviction_rate_after));
    json_t *object = json_pack(
        "{ss sI so sI sI sI sI si sf}", "page_size", sf_page_size_name(launch->pool->size),
        "pool_bytes", (json_int_t)launch->pool->count * (json_int_t)launch->pool->page_bytes,
        "pick", picked, "programs", (json_int_t)ledger->programs, "placed_bytes",
        (json_int_t)ledger->placed_bytes, "missed_bytes", (json_int_t)ledger->missed_bytes,
        "moved_bytes", (json_int_t)ledger->moved_bytes, "exit_status", launch->exit_status,
        "seconds", launch->seconds);
    return cli_print_json(launch->machine->is.simulated, object, err);
}

static enum sf_status launch_command(struct launch *launch, char **argv, struct sf_error *err)
{
    struct sf_shared_file ledger = { 0 };
    SF_TRY(find_shim(launch->shim, err));
    SF_TRY(make_pool(launch, err));
    SF_TRY(write_ledger(launch, &ledger, err));
    if (!cli.json)
        tell_of_pool(launch);
    SF_TRY(run_command(launch, argv, ledger, err));
    if (cli.json)
        return print_json(launch, err);
    tell_of_placement(launch, argv[0]);
    return SF_OK;
}

int sftest_run(int argc, char **argv)
{
    struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    if (!arguments.command || !arguments.command[0])
        cli_misuse("name a COMMAND after --");
    if (pick && sftest_workload.pool_factor == 1)
        cli_misuse("--pool-factor 1 leaves --pick nothing to pick from");

    struct launch launch = { .pool_fd = -1, .ledger_fd = -1, .exit_status = -1 };
    struct sf_error err;
    enum sf_status status = launch_command(&launch, arguments.command, &err);
    if (launch.ledger)
        munmap(launch.ledger, launch.ledger_bytes);
    if (launch.ledger_fd >= 0)
        close(launch.ledger_fd);
    if (launch.pool_fd >= 0)
        close(launch.pool_fd);
    sf_machine_release_pages(launch.machine, launch.pool, 0);
    sf_workload_free(&launch.workload);
    int own_status = cli_finish(status, &err);
    return launch.exit_status > 0 ? launch.exit_status : own_status;
}
