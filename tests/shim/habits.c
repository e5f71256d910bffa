/* habits NAME: one thing that programs do with memory, checked against what POSIX and Linux
 * promise. Each passes without the shim, and so must pass under it. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"

#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)4096)
#define check(condition) ((condition) ? (void)0 : failed(#condition, __LINE__))

enum { READ_WRITE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static _Noreturn void failed(const char *condition, int line)
{
    fprintf(stderr, "habits.c:%d: not so: %s (%s)\n", line, condition, strerror(errno));
    _exit(1);
}

static int all(const char *data, size_t bytes, char value)
{
    return bytes == 0 || (data[0] == value && memcmp(data, data + 1, bytes - 1) == 0);
}

static char *filled(char *data, size_t bytes, char value)
{
    check(data && data != MAP_FAILED);
    return memset(data, value, bytes);
}

static char *mapped(size_t bytes, char value)
{
    char *data = mmap(NULL, bytes, READ_WRITE, PRIVATE, -1, 0);
    check(data != MAP_FAILED && all(data, bytes, 0));
    return filled(data, bytes, value);
}

static int status_of(pid_t child)
{
    int status;
    check(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The kernel reports a bad address, where a store of ours would crash. */
static int writable(char *address)
{
    int zeros = open("/dev/zero", O_RDONLY);
    check(zeros >= 0);
    ssize_t got = read(zeros, address, 1);
    close(zeros);
    return got == 1;
}

static void reuse(void)
{
    for (int i = 0; i < 10; i++) {
        free(filled(malloc(6 * MIB), 6 * MIB, 1));
        char *zeroed = calloc(6, MIB);
        check(zeroed && all(zeroed, 6 * MIB, 0));
        free(filled(zeroed, 6 * MIB, 2));
        check(munmap(mapped(6 * MIB, 3), 6 * MIB) == 0);
    }
}

static void alignment(void)
{
    for (size_t unit = 8; unit <= 8 * MIB; unit *= 32) {
        void *blocks[3] = { aligned_alloc(unit, 8 * MIB), memalign(unit, 2 * MIB) };
        check(posix_memalign(&blocks[2], unit, 2 * MIB) == 0);
        for (int i = 0; i < 3; i++) {
            check((uintptr_t)blocks[i] % unit == 0 && malloc_usable_size(blocks[i]) >= 2 * MIB);
            free(filled(blocks[i], malloc_usable_size(blocks[i]), 1));
        }
    }
}

static void refusals(void)
{
    volatile size_t huge = SIZE_MAX - PAGE, odd = 24;
    void *block;
    check(!malloc(huge) && !calloc(huge / 2, 4) && !malloc(huge >> 8));
    check(posix_memalign(&block, odd, 4 * MIB) == EINVAL);
    check(mmap(NULL, huge, READ_WRITE, PRIVATE, -1, 0) == MAP_FAILED);
    char *data = mapped(4 * MIB, 1), *heap = filled(malloc(4 * MIB), 4 * MIB, 2);
    check(munmap(data + 1, PAGE) == -1 && munmap(data, 0) == -1 && errno == EINVAL);
    check(madvise(data + 1, PAGE, MADV_DONTNEED) == -1 && errno == EINVAL);
    check(all(data, 4 * MIB, 1) && !realloc(heap, huge) && all(heap, 4 * MIB, 2));
    free(heap);
}

static void resizing(void)
{
    static const size_t sizes[] = { 100, 3 * MIB, 3 * MIB + 1, 9 * MIB, 2 * MIB, 200, 5 * MIB };
    char *block = NULL;
    size_t had = 0;
    for (int i = 0; i < 7; had = sizes[i++]) {
        char *resized = realloc(block, sizes[i]);
        check(resized && all(resized, had < sizes[i] ? had : sizes[i], (char)i));
        block = filled(resized, sizes[i], (char)(i + 1));
    }
    free(block);
}

static void forking(void)
{
    char *heap = filled(malloc(4 * MIB), 4 * MIB, 1), *data = mapped(4 * MIB, 2), word;
    int gate[2];
    check(pipe(gate) == 0);
    pid_t child = fork();
    if (child == 0) {
        check(read(gate[0], &word, 1) == 1 && all(heap, 4 * MIB, 1) && all(data, 4 * MIB, 2));
        free(filled(heap, 4 * MIB, 3));
        data = mremap(filled(data, 4 * MIB, 4), 4 * MIB, 6 * MIB, MREMAP_MAYMOVE);
        check(data != MAP_FAILED && all(data, 4 * MIB, 4));
        mapped(4 * MIB, 5);
        _exit(0);
    }
    filled(heap, 4 * MIB, 6);
    filled(data, 4 * MIB, 7);
    check(write(gate[1], "", 1) == 1 && status_of(child) == 0);
    check(all(heap, 4 * MIB, 6) && all(data, 4 * MIB, 7));
    free(heap);
}

static void holes(void)
{
    char *data = mapped(8 * MIB, 1);
    check(munmap(data + MIB, 4 * MIB) == 0 && !writable(data + MIB) && !writable(data + 3 * MIB));
    mapped(8 * MIB, 2);
    check(all(data, MIB, 1) && all(data + 5 * MIB, 3 * MIB, 1));
}

static void guards(void)
{
    char *data = mapped(4 * MIB, 1);
    check(mprotect(data + PAGE, PAGE, PROT_READ) == 0 && !writable(data + PAGE));
    check(all(data, 4 * MIB, 1) && writable(data) && writable(data + 2 * PAGE));
    check(mprotect(data + 3 * MIB, PAGE, READ_WRITE) == 0 && writable(data + 3 * MIB));
}

static void advice(void)
{
    char *data = mapped(4 * MIB, 1);
    check(madvise(data, 4 * MIB, MADV_WILLNEED) == 0 && madvise(data, PAGE, MADV_RANDOM) == 0);
    check(madvise(data + PAGE, PAGE, MADV_DONTNEED) == 0 && all(data + PAGE, PAGE, 0));
    check(madvise(data + 3 * MIB, MIB, MADV_WIPEONFORK) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(!(all(data, PAGE, 1) && all(data + 2 * MIB, MIB, 1) && all(data + 3 * MIB, MIB, 0)));
    check(status_of(child) == 0 && all(data + 2 * PAGE, 4 * MIB - 2 * PAGE, 1));
}

/* Random calls on a few mappings, against a record of what each page must hold. */
static void shuffling(void)
{
    enum { MAPPINGS = 3, MOST = 1400 };
    struct {
        char *data, pages[MOST];
        size_t count;
    } all_mappings[MAPPINGS] = { 0 }, *m;
    struct sf_random random = { 1 };
    for (int step = 1; step <= 150; step++) {
        m = &all_mappings[sf_random_below(&random, MAPPINGS)];
        size_t count = 1 + sf_random_below(&random, MOST);
        size_t first = sf_random_below(&random, m->count);
        size_t some = 1 + sf_random_below(&random, m->count - first);
        switch (m->data ? sf_random_below(&random, 6) : 0) {
        case 0:
            check(!m->data || munmap(m->data, m->count * PAGE) == 0);
            m->data = mapped(count * PAGE, (char)step);
            memset(m->pages, step, m->count = count);
            break;
        case 1:
        case 2:
            m->data = mremap(m->data, m->count * PAGE, count * PAGE, MREMAP_MAYMOVE);
            check(m->data != MAP_FAILED);
            if (count > m->count)
                memset(m->pages + m->count, 0, count - m->count);
            m->count = count;
            break;
        case 3:
            check(madvise(m->data + first * PAGE, some * PAGE, MADV_DONTNEED) == 0);
            memset(m->pages + first, 0, some);
            break;
        case 4:
            check(mmap(m->data + first * PAGE, some * PAGE, READ_WRITE, PRIVATE | MAP_FIXED, -1,
                       0) != MAP_FAILED);
            memset(m->pages + first, 0, some);
            /* The kernel need not merge these mappings again, so they cannot be remapped. */
            for (size_t i = 0; i < m->count; i++)
                check(all(m->data + i * PAGE, PAGE, m->pages[i]));
            check(munmap(m->data, m->count * PAGE) == 0);
            m->data = NULL;
            m->count = 0;
            break;
        default:
            filled(m->data + first * PAGE, some * PAGE, (char)step);
            memset(m->pages + first, step, some);
        }
        for (m = all_mappings; m < all_mappings + MAPPINGS; m++)
            for (size_t i = 0; i < m->count; i++)
                check(all(m->data + i * PAGE, PAGE, m->pages[i]));
    }
}

static void *churn(void *value)
{
    for (int i = 0; i < 20; i++) {
        char *block = filled(malloc(2 * MIB), 2 * MIB, (char)(uintptr_t)value);
        sched_yield();
        check(all(block, 2 * MIB, (char)(uintptr_t)value));
        free(block);
    }
    return NULL;
}

/* Two threads in each of three processes, one of them on a stack that came from malloc(). */
static void crowding(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    char *stack = filled(malloc(2 * MIB), 2 * MIB, 0);
    check(pthread_attr_init(&attributes) == 0);
    check(pthread_attr_setstack(&attributes, stack, 2 * MIB) == 0);
    check(pthread_create(&thread, &attributes, churn, (void *)1) == 0);
    for (uintptr_t i = 2; i < 6; i += 2) {
        if (fork() == 0) {
            check(pthread_create(&thread, NULL, churn, (void *)i) == 0);
            churn((void *)(i + 1));
            _exit(pthread_join(thread, NULL));
        }
    }
    churn((void *)6);
    check(pthread_join(thread, NULL) == 0);
    for (int status; wait(&status) > 0;)
        check(status == 0);
    free(stack);
}

static _Atomic long *_Atomic tally;
static _Atomic long stores;

static void *keep_storing(void *unused)
{
    for (_Atomic long *word; (word = tally); stores++)
        ++*word;
    return unused;
}

/* One thread counts in a mapping while another guards, unmaps or tries to grow a part of it. */
static void racing(void)
{
    for (int i = 0; i < 6; i++) {
        char *data = mapped(4 * MIB, 1);
        pthread_t thread;
        tally = (_Atomic long *)data;
        *tally = stores = 0;
        check(pthread_create(&thread, NULL, keep_storing, NULL) == 0);
        while (stores == 0)
            usleep(100);
        if (i % 3 == 0)
            check(mprotect(data + PAGE, 4 * MIB - PAGE, PROT_READ) == 0);
        else if (i % 3 == 1)
            check(munmap(data + PAGE, PAGE) == 0);
        else
            check(mremap(data, 3 * MIB, 4 * MIB, 0) == MAP_FAILED && errno == ENOMEM);
        tally = NULL;
        check(pthread_join(thread, NULL) == 0 && *(long *)data == stores);
        check(munmap(data, 4 * MIB) == 0);
    }
}

static sigjmp_buf trap;

static void spring(int number)
{
    siglongjmp(trap, number);
}

/* The same with no descriptor to spare, as if there were no userfaultfd(). The program's own faults
 * must still reach its own handler. */
static void trapping(void)
{
    check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0 }) == 0);
    check(signal(SIGSEGV, spring) != SIG_ERR);
    volatile char *guard = mmap(NULL, PAGE, PROT_READ, PRIVATE, -1, 0);
    static volatile int raced;
    if (sigsetjmp(trap, 1) == 0) {
        racing();
        raced = 1;
        *guard = 1;
        check(!"reached");
    }
    check(raced);
}

static void hoarding(void)
{
    char *first = mapped(40 * MIB, 1), *second = filled(malloc(8 * MIB), 8 * MIB, 2);
    check(all(first, 40 * MIB, 1));
    free(second);
}

/* The pool's descriptors are gone, and their numbers belong to a file of ours. */
static void closing(void)
{
    int file = memfd_create("own", 0);
    check(ftruncate(file, 64 * MIB) == 0);
    for (int fd = 100; fd < 110; fd++)
        check(dup2(file, fd) == fd);
    mapped(4 * MIB, 1);
    check(lseek(file, 0, SEEK_DATA) == -1);
}

/* Prints the kernel's account of the mapping that holds a large block. */
static void showing(void)
{
    char *block = filled(malloc(2 * MIB), 2 * MIB, 1), line[512], *rest;
    FILE *smaps = fopen("/proc/self/smaps", "r");
    check(smaps);
    for (int inside = 0; fgets(line, sizeof line, smaps);) {
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            inside = start <= (uintptr_t)block && (uintptr_t)block < strtoull(rest + 1, NULL, 16);
        if (inside)
            fputs(line, stdout);
    }
    fclose(smaps);
    free(block);
}

int main(int argc, char **argv)
{
#define HABIT(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = { HABIT(reuse),     HABIT(alignment), HABIT(refusals), HABIT(resizing),
                   HABIT(forking),   HABIT(holes),     HABIT(guards),   HABIT(advice),
                   HABIT(shuffling), HABIT(crowding),  HABIT(hoarding), HABIT(closing),
                   HABIT(showing),   HABIT(racing),    HABIT(trapping) };
    for (size_t i = 0; argc == 2 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
