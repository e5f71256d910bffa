#include "tools/sfstat/options.h"

#include "tools/cli/tool.h"

#define MIN_INTERVAL_NS UINT64_C(10000)
#define MAX_RUN_NS (UINT64_C(100) * 366 * 24 * 3600 * SF_NS_PER_S)

static struct options options;

static enum sf_status add_set(const struct cli_option *option, const char *text,
                              struct sf_error *err)
{
    (void)option;
    if (options.set_count == MAX_SETS)
        return sf_fail(err, SF_INVALID, "at most %d sets can take turns", MAX_SETS);
    options.sets[options.set_count++] = text;
    return SF_OK;
}

static enum sf_status set_stamp(const struct cli_option *option, const char *text,
                                struct sf_error *err)
{
    static const char *const styles[] = { "u", "d" };
    size_t index;
    SF_TRY(sf_parse_choice(text, "style", styles, SF_COUNT(styles), &index, err));
    *(char *)option->target = styles[index][0];
    return SF_OK;
}

#define FLAG(member) .set = cli_flag, .target = &options.member

/* clang-format off */
static const struct cli_option table[] = {
    { "events", 'c', "EVENTS", "events and presets, separated by commas, or @FILE; "
      "several -c sets take turns", .set = add_set },
    { "list", 'h', NULL, "list the events and presets that this machine has", FLAG(list_events) },
    { "cpus", 'C', "LIST", "count on these CPUs and their sockets, as in 0-3,8",
      .set = cli_cpus, .target = &options.cpus },
    { "per-socket", 0, NULL, "print sums by socket", FLAG(per_socket) },
    { "csv", 0, NULL, "print the results as CSV", FLAG(csv) },
    { .more = cli_common_options },

    { .help = "With a COMMAND:" },
    { "all-cpus", 'a', NULL, "count the CPUs, and not the command's own threads", FLAG(all_cpus) },
    { "repeat", 0, "N", "run it N times, and print each run",
      .set = cli_number, .target = &options.repeat, .min = 1, .max = 1000000 },
    { "pages", 0, NULL, "record each run's physical pages in the dump, for 'sftest explain'",
      FLAG(pages) },

    { .help = "Output:" },
    { .more = cli_dump_options },
    { "results", 0, "FILE", "print the results there, apart from a command's own output",
      .set = cli_text, .target = &options.results },
    { "per-cpu", 0, NULL, "give totals for each CPU and box too", FLAG(per_cpu) },

    { .help = "As in cpustat:" },
    { NULL, 'n', NULL, "no titles", FLAG(no_titles) },
    { NULL, 't', NULL, "add a column of TSC cycles", FLAG(tsc) },
    { NULL, 'T', "u|d", "stamp each sample with the Unix time or the date",
      .set = set_stamp, .target = &options.stamp },
    { NULL, 'p', "PERIOD", "go through the sets once a PERIOD and rest in between; "
      "count then counts rounds", .set = cli_duration, .target = &options.period_ns },
    { NULL, 's', NULL, "keep idle CPUs in user mode while a kernel-only set counts", FLAG(soak) },
    { NULL, 'D', NULL, "say what is programmed where, and what reading it cost", FLAG(debug) },

    { .help = "Rarely needed:" },
    { .more = cli_perfmon_options },
    { .more = cli_access_options },
    { .more = cli_profile_options },
    { 0 },
};
/* clang-format on */

static const struct cli_syntax syntax = {
    .usage = "Usage: sfstat [-c EVENTS]... [interval [count]]\n"
             "       sfstat [-c EVENTS]... [interval] -- COMMAND [ARGUMENT]...\n"
             "Samples core, CHA and memory counters, every 5 seconds unless told otherwise.\n"
             "\n"
             "  sfstat -c memory,power --per-socket 1     bandwidth and watts, each second\n"
             "  sfstat -c ipc,evictions -- ./solver       totals for one program\n"
             "  sfstat --repeat 20 --pages -o runs.jsonl -- ./solver\n"
             "                                            then: sftest explain runs.jsonl",
    .options = table,
    .footer = "On other processors and in virtual machines it counts what perf_event has, by\n"
              "perf's names. 'sfinfo layout' describes each PMU's registers, cray-x2 among them.",
    .max_operands = 2,
    .takes_command = true,
};

static void read_operands(const struct cli_arguments *arguments)
{
    struct sf_error err;
    const struct cli_option count = { .target = &options.count, .min = 1, .max = INT64_MAX };
    options.interval_ns = options.command ? 0 : 5 * SF_NS_PER_S;
    if (arguments->operand_count > 0 &&
        sf_parse_duration(arguments->operands[0], &options.interval_ns, &err) != SF_OK)
        cli_misuse("the interval: %s (events follow -c, and a command follows --)", err.message);
    if (arguments->operand_count > 1 && cli_number(&count, arguments->operands[1], &err) != SF_OK)
        cli_misuse("the count: %s", err.message);
}

static void check_times(void)
{
    const size_t sets = options.set_count ? options.set_count : 1;
    if (options.interval_ns && options.interval_ns < MIN_INTERVAL_NS)
        cli_misuse("the shortest interval is 10us");
    const uint64_t turns = options.period_ns ? sets : 1, count = options.count ? options.count : 1;
    if (options.interval_ns > MAX_RUN_NS / turns / count || options.period_ns > MAX_RUN_NS / count)
        cli_misuse("that would take over 100 years; for no end, leave the count out");
    if (options.period_ns && options.period_ns < turns * options.interval_ns)
        options.period_ns = turns * options.interval_ns; /* as in cpustat, no rest */
}

static void check_combinations(void)
{
    if (options.csv && cli.json)
        cli_misuse("choose one of --csv and --json");
    if (options.per_cpu && options.per_socket)
        cli_misuse("choose one of --per-cpu and --per-socket");
    if (!options.command && (options.repeat || options.pages))
        cli_misuse("--repeat and --pages need a command after --");
    if (options.command && (options.count || options.period_ns))
        cli_misuse("a command is counted from start to end, so it takes no count and no -p");
    if (options.soak && options.command && !options.all_cpus && options.cpus.count == 0)
        cli_misuse("-s is for counting CPUs; with a command, add -a or -C");
    if (options.pages && !cli.dump.path)
        cli_misuse("--pages records into a dump; add -o DUMP");
    if (options.pages && options.set_count > 1)
        cli_misuse("--pages compares whole runs, so it takes one -c set");
}

const struct options *options_parse(int argc, char **argv)
{
    const struct cli_arguments arguments = cli_parse(&syntax, argc, argv);
    options.command = arguments.command;
    read_operands(&arguments);
    check_combinations();
    check_times();
    if (options.command && !options.repeat)
        options.repeat = 1;
    return &options;
}
