#include "mapping/confirm.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "mapping/owners.h"

enum {
    LEAST_SAMPLE = 16,
    /* A run samples this many lines of its predicted pages, and more for this long, in search of a
       rare kind of page that breaks the rule. */
    SAMPLED_LINES = 20000,
    SAMPLING_NS = 42 * 1000 * 1000,
    ATTEMPTS = 6,
    /* From this many lines on, a pass knows the background better than calibration does. */
    TEACHING_LINES = 4096,
};

/* One walk over some lines. */
struct pass {
    struct sf_gauge *gauge;
    struct sf_silence_plan *plan;
    const uint8_t *map;
    uint8_t *repaired; /* the same map, or NULL if a wrong line ends the pass */
    uint16_t *changed; /* the lines that were repaired, which have yet to pass */
    size_t changed_count;
    struct sf_background tally;
};

void sf_confirmer_init(struct sf_confirmer *confirmer, struct sf_gauge *gauge)
{
    confirmer->gauge = gauge;
    for (unsigned rigour = 0; rigour < SF_COUNT(confirmer->plans); rigour++)
        confirmer->plans[rigour] = (struct sf_silence_plan){ .rigour = rigour };
}

enum sf_status sf_confirm_owner(const struct sf_gauge *gauge, unsigned line, unsigned mapped,
                                unsigned measured, struct sf_error *err)
{
    if (mapped == measured)
        return SF_OK;
    return sf_fail(err, SF_MISMATCH, "line 0x%" PRIx64 " lies in slice %u, not %u",
                   sf_meter_address(&gauge->meter, line), measured, mapped);
}

/* By slice, keeping their order within one. */
static void sort_lines(const uint8_t *map, const uint16_t *lines, size_t count, uint16_t *sorted)
{
    size_t starts[UINT8_MAX + 2] = { 0 };
    for (size_t i = 0; i < count; i++)
        starts[map[lines[i]] + 1]++;
    for (size_t slice = 1; slice < SF_COUNT(starts); slice++)
        starts[slice] += starts[slice - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[map[lines[i]]]++] = lines[i];
}

/* Lists a run of whole rows by turns, so that a batch seldom meets a row twice: each slice's first
 * line in every row, then its second, and so on. */
static void list_lines(const uint8_t *map, unsigned first, unsigned count, uint16_t *lines)
{
    uint8_t turns[SF_HUGE_LINES];
    size_t starts[SF_ROW_LINES + 1] = { 0 };
    for (unsigned row = first; row < first + count; row += SF_ROW_LINES) {
        uint8_t seen[UINT8_MAX + 1] = { 0 };
        for (unsigned line = row; line < row + SF_ROW_LINES; line++) {
            turns[line] = seen[map[line]]++;
            starts[turns[line] + 1]++;
        }
    }
    for (size_t turn = 1; turn < SF_COUNT(starts); turn++)
        starts[turn] += starts[turn - 1];
    for (unsigned line = first; line < first + count; line++)
        lines[starts[turns[line]]++] = (uint16_t)line;
}

/* Measures the lines behind an alarm, and takes the wrong ones out of the list. */
static enum sf_status weed(struct pass *pass, uint16_t *lines, size_t *count, struct sf_error *err)
{
    uint8_t owners[SF_MAX_BATCH];
    SF_TRY(sf_owners_measure(pass->gauge, lines, *count, owners, err));
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        uint16_t line = lines[i];
        if (owners[i] != pass->map[line] && !pass->repaired) {
            SF_TRY(sf_owner_classic(pass->gauge, line, &owners[i], err));
            SF_TRY(sf_confirm_owner(pass->gauge, line, pass->map[line], owners[i], err));
        }
        if (owners[i] == pass->map[line]) {
            lines[kept++] = line;
        } else if (pass->repaired) {
            pass->repaired[line] = owners[i];
            pass->changed[pass->changed_count++] = line;
        }
    }
    *count = kept;
    return SF_OK;
}

static enum sf_status keep_plan_current(struct pass *pass, struct sf_error *err)
{
    if (pass->plan->edition != pass->gauge->edition)
        pass->tally = (struct sf_background){ 0 };
    return sf_silence_plan(pass->gauge, pass->plan, err);
}

static enum sf_status settle(struct pass *pass, uint16_t *lines, size_t count, struct sf_error *err)
{
    unsigned slice = pass->map[lines[0]];
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool passed = count == 0;
        SF_TRY(keep_plan_current(pass, err));
        if (!passed && slice < pass->gauge->response.slices)
            SF_TRY(sf_silence_test(pass->gauge, pass->plan, lines, count, slice, &pass->tally,
                                   &passed, err));
        if (passed)
            return SF_OK;
        SF_TRY(weed(pass, lines, &count, err));
    }
    return sf_fail(err, SF_INCONCLUSIVE, "the other slices never fell silent for slice %u", slice);
}

/* The lines of one slice are shared out evenly, as a short last test would cost a whole reading. */
static size_t next_test(const struct pass *pass, const uint16_t *lines, size_t alike)
{
    size_t tests = (alike + pass->plan->lines * 7 / 8) / pass->plan->lines;
    return sf_meter_batchable(&pass->gauge->meter, lines,
                              tests > 1 ? howmany(alike, tests) : alike);
}

static enum sf_status walk(struct pass *pass, uint16_t *lines, size_t count, struct sf_error *err)
{
    sf_meter_evict(&pass->gauge->meter, lines, count);
    for (size_t done = 0, slice_end = 0; done < count;) {
        while (slice_end < count && pass->map[lines[slice_end]] == pass->map[lines[done]])
            slice_end++;
        SF_TRY(keep_plan_current(pass, err));
        size_t taken = next_test(pass, &lines[done], slice_end - done);
        SF_TRY(settle(pass, &lines[done], taken, err));
        done += taken;
    }
    return SF_OK;
}

/* Walks the confirmer's lines until all have passed under limits that the background bore out. */
static enum sf_status confirm(struct sf_confirmer *confirmer, struct pass pass, size_t count,
                              struct sf_error *err)
{
    SF_PROBE("confirm by silence");
    struct sf_gauge *gauge = confirmer->gauge;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        sort_lines(pass.map, confirmer->lines, count, confirmer->sorted);
        uint16_t changed[SF_HUGE_LINES];
        struct pass turn = pass;
        turn.changed = changed;
        SF_TRY(walk(&turn, confirmer->sorted, count, err));

        bool lenient = sf_response_overestimates(&gauge->response, &turn.tally);
        if (lenient || (count >= TEACHING_LINES && turn.changed_count == 0)) {
            sf_response_fit(&gauge->response, &turn.tally);
            gauge->edition++;
        }
        if (lenient)
            continue;
        if (turn.changed_count == 0)
            return SF_OK;
        count = turn.changed_count;
        memcpy(confirmer->lines, changed, count * sizeof *changed);
    }
    return sf_fail(err, SF_INCONCLUSIVE, "the counts kept changing; try when the socket is idle");
}

static struct pass pass_over(struct sf_confirmer *confirmer, const uint8_t *map,
                             enum sf_rigour rigour)
{
    return (
        struct pass){ .gauge = confirmer->gauge, .plan = &confirmer->plans[rigour], .map = map };
}

enum sf_status sf_confirm_page(struct sf_confirmer *confirmer, const uint8_t *map,
                               enum sf_rigour rigour, struct sf_error *err)
{
    list_lines(map, 0, SF_HUGE_LINES, confirmer->lines);
    return confirm(confirmer, pass_over(confirmer, map, rigour), SF_HUGE_LINES, err);
}

enum sf_status sf_confirm_or_repair(struct sf_confirmer *confirmer, uint8_t *map, unsigned first,
                                    unsigned count, struct sf_error *err)
{
    struct pass pass = pass_over(confirmer, map, SF_RIGOUR_EVERY_LINE);
    pass.repaired = map;
    list_lines(map, first, count, confirmer->lines);
    return confirm(confirmer, pass, count, err);
}

enum sf_status sf_confirm_sample(struct sf_confirmer *confirmer, const uint8_t *map, double share,
                                 struct sf_error *err)
{
    struct pass pass = pass_over(confirmer, map, SF_RIGOUR_STRUCTURE);
    SF_TRY(keep_plan_current(&pass, err));
    size_t per_test = pass.plan->lines, least = MIN(per_test, LEAST_SAMPLE);
    double affordable = SAMPLED_LINES + SAMPLING_NS / pass.plan->ns_per_line;
    size_t wanted = (size_t)fmax((double)least, share * affordable), count = 0;

    /* From as few slices as fill the tests. An odd stride visits every line of the page. */
    unsigned line = (unsigned)sf_random_below(&pass.gauge->random, SF_HUGE_LINES);
    unsigned first = map[line], slices = pass.gauge->response.slices;
    size_t tests = howmany(wanted, per_test);
    for (unsigned step = 0; step < SF_HUGE_LINES && count < wanted; step++) {
        if ((map[line] + slices - first) % slices < tests)
            confirmer->lines[count++] = (uint16_t)line;
        line = (line + 20251) % SF_HUGE_LINES;
    }
    sort_lines(map, confirmer->lines, count, confirmer->sorted);
    return walk(&pass, confirmer->sorted, count, err);
}
