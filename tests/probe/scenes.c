/* A user's program, for test_probes.py. The first argument names the scene to play. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sfkit.h"

enum { WORKERS = 4, CALLS = 20000 };

static char **arguments;
static atomic_int stop;

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "not so: %s\n", what);
        exit(1);
    }
}

static uint64_t calls_of(const char *name)
{
    struct sf_probe_figures figures;
    return sf_probe_read(name, SF_SINCE_START, &figures, NULL) == SF_OK ? figures.calls : 0;
}

static int leave_early(int early)
{
    SF_PROBE("scoped");
    if (early)
        return 1;
    SF_PROBE("second half");
    return 0;
}

static void basics(void)
{
    errno = EDOM;
    SF_PROBE_BEGIN("outer");
    require(errno == EDOM, "errno comes through a probe");
    for (int i = 0; i < 10; i++)
        leave_early(i % 2);
    SF_PROBE_BEGIN("sleep");
    usleep(50000);
    SF_PROBE_END("sleep");
    SF_PROBE_END("outer");
    SF_PROBE_END("never begun");
    SF_PROBE_BEGIN("still open");
}

/* One site and one buffer, whose text changes. */
static void names(void)
{
    static char name[256];
    for (char **word = arguments; *word; word++) {
        snprintf(name, sizeof name, "%s", *word);
        SF_PROBE_BEGIN(name);
        SF_PROBE_END(name);
    }
}

static void *work(void *own_name)
{
    for (int i = 0; i < CALLS; i++) {
        SF_PROBE("shared");
        SF_PROBE((const char *)own_name);
        if (i % (CALLS / 4) == 0)
            usleep(40000); /* so that steps end and sums are handed over */
    }
    return NULL;
}

static void *watch(void *sink)
{
    for (uint64_t seen = 0; !stop; usleep(2000)) {
        uint64_t calls = calls_of("shared");
        require(calls >= seen, "the calls never go down");
        seen = calls;
        require(sf_probe_report(sink, SF_PROBE_TABLE, SF_LAST_1S, NULL) == SF_OK, "a report");
    }
    return NULL;
}

static void with_threads(void (*meanwhile)(void))
{
    static char own_names[WORKERS][2] = { "a", "b", "c", "d" };
    FILE *sink = fopen("/dev/null", "w");
    pthread_t watcher, workers[WORKERS];
    pthread_create(&watcher, NULL, watch, sink);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, own_names[i]);
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    stop = 1;
    pthread_join(watcher, NULL);
    fclose(sink);
}

static void threads(void)
{
    with_threads(NULL);
}

static void openmp(void)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3000; i++) {
        SF_PROBE("iteration");
    }
}

static void await(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "the child succeeds");
}

static void forks(void)
{
    leave_early(1);
    SF_PROBE("across");
    pid_t child = fork();
    if (child)
        await(child);
    else
        leave_early(0);
}

static void fork_often(void)
{
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(60);
            SF_PROBE_BEGIN("shared");
            SF_PROBE_END("shared");
            _exit(calls_of("shared") != 1);
        }
        await(child);
    }
}

static void forks_among_threads(void)
{
    with_threads(fork_often);
}

static void touch(size_t pages)
{
    char *memory = mmap(NULL, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * 4096] = 1;
}

static void *touch_elsewhere(void *unused)
{
    SF_PROBE("other thread");
    touch(3000);
    return unused;
}

static void faults(void)
{
    SF_PROBE("main thread");
    pthread_t other;
    pthread_create(&other, NULL, touch_elsewhere, NULL);
    pthread_join(other, NULL);
    {
        SF_PROBE("main thread"); /* recursion must not count these twice */
        touch(1000);
    }
}

static void on_demand(void)
{
    struct sf_error err;
    struct sf_probe_figures figures;
    leave_early(1);
    require(sf_probe_read("absent", SF_LAST_1S, &figures, &err) == SF_INVALID, "an unknown name");
    require(sf_probe_read("scoped", SF_EVERY_WINDOW, &figures, &err) == SF_INVALID, "one window");
    require(sf_probe_report(stdout, SF_PROBE_JSON, SF_LAST_1H, &err) == SF_OK, err.message);
    require(sf_probe_dump(arguments[0], &err) == SF_OK, err.message);
    require(sf_probe_dump(arguments[0], &err) == SF_INVALID, "a dump is not replaced");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "basics", basics },   { "names", names },
        { "threads", threads }, { "openmp", openmp },
        { "forks", forks },     { "forks-among-threads", forks_among_threads },
        { "faults", faults },   { "on-demand", on_demand },
    };
    arguments = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
