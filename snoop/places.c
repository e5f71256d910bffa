#include "snoop/places.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* MAX_STEPS bounds the work that intervals of intervals can ask for. */
enum { MAX_PLACES = 8192, MAX_STEPS = 1 << 22 };

struct places {
    const struct sf_topology *topology;
    bool *members; /* [place * cpu_count + index of a CPU in the topology] */
    size_t count;
};

static bool *place(const struct places *places, size_t index)
{
    return places->members + index * places->topology->cpu_count;
}

static void remove_place(struct places *places, size_t index)
{
    places->count--;
    memmove(place(places, index), place(places, index + 1),
            (places->count - index) * places->topology->cpu_count);
}

/* ---- The syntax: "cores", "threads(4)", "{0,1},{2:2}", "{0}:12:2,!{4}". ---- */

struct parser {
    const char *at;
    struct places *places;
    long steps;
};

struct interval {
    long length, stride;
};

static bool take(struct parser *parser, const char *word)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    if (strncasecmp(parser->at, word, strlen(word)) != 0)
        return false;
    parser->at += strlen(word);
    return true;
}

static bool take_number(struct parser *parser, long lowest, long *out)
{
    char *end;
    *out = strtol(parser->at, &end, 10);
    if (end == parser->at || *out < lowest || *out > SF_MAX_CPU_ID)
        return false;
    parser->at = end;
    return true;
}

/* [":" length [":" stride]] */
static bool take_interval(struct parser *parser, struct interval *out)
{
    *out = (struct interval){ .length = 1, .stride = 1 };
    if (!take(parser, ":"))
        return true;
    return take_number(parser, 1, &out->length) &&
           (!take(parser, ":") || take_number(parser, -SF_MAX_CPU_ID, &out->stride));
}

static bool mark(struct parser *parser, bool *members, long first, struct interval run, bool value)
{
    const struct sf_topology *topology = parser->places->topology;
    if ((parser->steps += run.length) > MAX_STEPS)
        return false;
    for (long i = 0, id = first; i < run.length; i++, id += run.stride) {
        if (id < 0 || id > SF_MAX_CPU_ID)
            return false;
        const struct sf_cpu *cpu = sf_topology_cpu(topology, (int)id);
        if (cpu)
            members[cpu - topology->cpus] = value;
    }
    return true;
}

/* Appends one place, with `shift` added to its CPU numbers. */
static bool take_place(struct parser *parser, long shift)
{
    struct places *places = parser->places;
    if (places->count == MAX_PLACES)
        return false;
    bool *members = memset(place(places, places->count++), 0, places->topology->cpu_count);
    struct interval run = { .length = 1 };
    long first;
    if (!take(parser, "{"))
        return take_number(parser, 0, &first) && mark(parser, members, first + shift, run, true);
    do {
        bool excluded = take(parser, "!");
        if (!take_number(parser, 0, &first) || !take_interval(parser, &run) ||
            !mark(parser, members, first + shift, run, !excluded))
            return false;
    } while (take(parser, ","));
    return take(parser, "}");
}

static bool take_exclusion(struct parser *parser)
{
    struct places *places = parser->places;
    if (!take_place(parser, 0) || (parser->steps += (long)places->count) > MAX_STEPS)
        return false;
    for (size_t i = places->count - 1; i-- > 0;)
        if (!memcmp(place(places, i), place(places, places->count - 1),
                    places->topology->cpu_count))
            remove_place(places, i);
    places->count--;
    return true;
}

static bool take_repeated_place(struct parser *parser)
{
    const char *start = parser->at;
    struct interval run;
    if (!take_place(parser, 0) || !take_interval(parser, &run))
        return false;
    const char *end = parser->at;
    for (long i = 1; i < run.length; i++) {
        parser->at = start;
        if (!take_place(parser, i * run.stride))
            return false;
    }
    parser->at = end;
    return true;
}

static bool take_list(struct parser *parser)
{
    do {
        if (!(take(parser, "!") ? take_exclusion(parser) : take_repeated_place(parser)))
            return false;
    } while (take(parser, ","));
    return true;
}

/* A Xeon's last-level cache spans its socket. */
enum level { THREADS, CORES, NUMA_DOMAINS, LL_CACHES, SOCKETS };

static bool take_level(struct parser *parser, enum level *out)
{
    static const char *const names[] = { "threads", "cores", "numa_domains", "ll_caches",
                                         "sockets" };
    for (*out = THREADS; *out <= SOCKETS; ++*out)
        if (take(parser, names[*out]))
            return true;
    return false;
}

static bool usable(const struct sf_cpu *cpu, int socket)
{
    return cpu->allowed && cpu->socket == socket;
}

static int group_of(const struct sf_cpu *cpu, enum level level)
{
    return level <= CORES ? cpu->core : level == NUMA_DOMAINS ? cpu->node : cpu->socket;
}

/* Hyperthreads of one core become neighbours, whatever their numbers, as in the OpenMP runtime. */
static void add_groups(struct places *places, enum level level, int socket, size_t most)
{
    const struct sf_cpu *cpus = places->topology->cpus;
    size_t cpu_count = places->topology->cpu_count;
    for (size_t first = 0; first < cpu_count; first++) {
        for (size_t i = 0; i < cpu_count && usable(&cpus[first], socket); i++) {
            if (!usable(&cpus[i], socket) ||
                group_of(&cpus[i], level) != group_of(&cpus[first], level))
                continue;
            if (i < first)
                break;
            if (i == first || level == THREADS) {
                if (places->count == most || places->count == MAX_PLACES)
                    return;
                places->count++;
            }
            place(places, places->count - 1)[i] = true;
        }
    }
}

static int roomiest_socket(const struct sf_topology *topology)
{
    int best = -1;
    size_t most = 0;
    for (size_t s = 0; s < topology->socket_count; s++) {
        size_t count = 0;
        for (size_t i = 0; i < topology->cpu_count; i++)
            count += usable(&topology->cpus[i], topology->sockets[s]);
        if (count > most) {
            most = count;
            best = topology->sockets[s];
        }
    }
    return best;
}

static void keep_one_socket(struct places *places, int *socket)
{
    const struct sf_topology *topology = places->topology;
    size_t kept = 0;
    for (size_t p = 0; p < places->count; p++) {
        bool any = false;
        for (size_t i = 0; i < topology->cpu_count; i++) {
            bool member = place(places, p)[i] && topology->cpus[i].allowed;
            if (member && *socket < 0)
                *socket = topology->cpus[i].socket;
            any |= place(places, kept)[i] = member && topology->cpus[i].socket == *socket;
        }
        kept += any;
    }
    places->count = kept;
}

static enum sf_status parse_places(const char *text, struct places *places, int *socket,
                                   struct sf_error *err)
{
    struct parser parser = { .at = text, .places = places };
    enum level level;
    bool valid;
    if (take_level(&parser, &level)) {
        long most = MAX_PLACES;
        valid = !take(&parser, "(") || (take_number(&parser, 1, &most) && take(&parser, ")"));
        if (*socket < 0)
            *socket = roomiest_socket(places->topology);
        add_groups(places, level, *socket, (size_t)most);
    } else {
        valid = take_list(&parser);
        keep_one_socket(places, socket);
    }
    if (!valid || !take(&parser, "") || *parser.at)
        return sf_fail(err, SF_INVALID,
                       "'%s' is not a list of up to %d OpenMP places, such as cores, threads(4), "
                       "{0},{2} or {0}:12:2",
                       text, MAX_PLACES);
    return SF_OK;
}

/* ---- From places to CPUs. ---- */

enum sf_status sf_parse_binding(const char *text, enum sf_binding *out, struct sf_error *err)
{
    static const char *const names[] = { "close", "spread", "primary", "master", "true", "false" };
    static const enum sf_binding bindings[] = { SF_BIND_CLOSE,   SF_BIND_SPREAD, SF_BIND_PRIMARY,
                                                SF_BIND_PRIMARY, SF_BIND_CLOSE,  SF_BIND_CLOSE };
    size_t index;
    SF_TRY(sf_parse_choice(text, "thread binding", names, SF_COUNT(names), &index, err));
    *out = bindings[index];
    return SF_OK;
}

/* Adds a free CPU of the place to `chosen`: on an idle core, or failing that, if allowed, on any.
 */
static bool choose_in(const struct places *places, size_t index, bool may_share_core,
                      struct sf_cpu_list *chosen)
{
    const struct sf_topology *topology = places->topology;
    int sibling = -1;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct sf_cpu *cpu = &topology->cpus[i];
        if (!place(places, index)[i])
            continue;
        bool taken = false, core_taken = false;
        for (size_t t = 0; t < chosen->count; t++) {
            taken |= chosen->ids[t] == cpu->id;
            core_taken |= sf_topology_cpu(topology, chosen->ids[t])->core == cpu->core;
        }
        if (!core_taken) {
            chosen->ids[chosen->count++] = cpu->id;
            return true;
        }
        if (!taken && sibling < 0)
            sibling = cpu->id;
    }
    if (!may_share_core || sibling < 0)
        return false;
    chosen->ids[chosen->count++] = sibling;
    return true;
}

static void fill_places(const struct places *places, struct sf_cpu_list *chosen)
{
    for (size_t p = 0; p < places->count; p++) {
        choose_in(places, p, true, chosen);
        while (choose_in(places, p, false, chosen))
            continue;
    }
}

static bool distribute(const struct places *places, const struct sf_team *team,
                       struct sf_cpu_list *chosen)
{
    bool one_each = team->binding == SF_BIND_CLOSE && team->threads <= places->count;
    for (size_t t = 0; t < team->threads; t++)
        if (!choose_in(places, one_each ? t : t * places->count / team->threads, true, chosen))
            return false;
    return true;
}

static enum sf_status place_team(struct places *places, const struct sf_team *team,
                                 struct sf_cpu_list *chosen, struct sf_error *err)
{
    const struct sf_topology *topology = places->topology;
    const char *text = team->places ? team->places : "cores";
    const struct sf_cpu *any;
    int socket = team->socket;
    SF_TRY(sf_topology_find_cpu(topology, socket, -1, &any, err));
    SF_TRY(parse_places(text, places, &socket, err));
    if (places->count == 0)
        return sf_fail(err, SF_UNAVAILABLE, "the places '%s' hold no CPU %s this cpuset", text,
                       team->socket < 0 ? "of" : "that is on that socket and in");
    if (team->binding == SF_BIND_PRIMARY)
        places->count = 1;

    if (team->threads == 0) {
        fill_places(places, chosen);
    } else if (!distribute(places, team, chosen)) {
        chosen->count = 0;
        for (size_t p = 0; p < places->count; p++)
            while (choose_in(places, p, true, chosen))
                continue;
        char list[256];
        return sf_fail(err, SF_INVALID,
                       "%zu threads cannot each have a CPU of socket %d: the cpuset and the places "
                       "'%s' allow CPUs %s; lower --threads or OMP_NUM_THREADS",
                       team->threads, socket, text,
                       sf_format_cpu_list(list, sizeof list, chosen->ids, chosen->count));
    }
    return SF_OK;
}

enum sf_status sf_place_team(const struct sf_topology *topology, const struct sf_team *team,
                             struct sf_cpu_list *out, struct sf_error *err)
{
    struct places places = { topology, calloc(MAX_PLACES, topology->cpu_count), 0 };
    struct sf_cpu_list chosen = { calloc(topology->cpu_count, sizeof *chosen.ids), 0 };
    enum sf_status status = places.members && chosen.ids ? place_team(&places, team, &chosen, err)
                                                         : sf_fail_memory(err);
    free(places.members);
    if (status == SF_OK)
        *out = chosen;
    else
        free(chosen.ids);
    return status;
}
