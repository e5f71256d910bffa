#include "probe/profiler.h"

#include <stdlib.h>
#include <string.h>

/* FNV-1a */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = 2166136261U;
    while (*name)
        hash = (hash ^ (unsigned char)*name++) * 16777619U;
    return hash;
}

/* Also gives the place in `by_name` where the search ended. The table is never over half full. */
static uint32_t search(const struct sf_profiler *profiler, const char *name, size_t *place)
{
    for (uint32_t hash = hash_name(name);; hash++) {
        *place = hash % SF_COUNT(profiler->by_name);
        uint32_t id = profiler->by_name[*place];
        if (!id || strcmp(profiler->probes[id]->name, name) == 0)
            return id;
    }
}

static bool append(struct sf_profiler *profiler, const char *name)
{
    size_t size = strlen(name) + 1;
    struct sf_probe *probe = calloc(1, sizeof *probe + size);
    if (!probe)
        return false;
    pthread_mutex_init(&probe->lock, NULL);
    memcpy(probe->name, name, size);
    profiler->probes[profiler->probe_count] = probe;
    profiler->probe_count++;
    return true;
}

uint32_t sf_profiler_find(const struct sf_profiler *profiler, const char *name)
{
    size_t place;
    return search(profiler, name, &place);
}

uint32_t sf_profiler_intern(struct sf_profiler *profiler, const char *name)
{
    bool full = profiler->probe_count == SF_MAX_PROBES;
    uint32_t id = sf_profiler_find(profiler, name);
    if (!id && !full) {
        size_t place;
        pthread_mutex_lock(&profiler->lock);
        id = search(profiler, name, &place);
        if (!id && profiler->probe_count < SF_MAX_PROBES && append(profiler, name))
            profiler->by_name[place] = id = profiler->probe_count - 1;
        pthread_mutex_unlock(&profiler->lock);
    }
    return id ? id : SF_OVERFLOW;
}

struct sf_profiler *sf_profiler_new(struct sf_timeline line)
{
    struct sf_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return NULL;
    profiler->line = line;
    pthread_mutex_init(&profiler->lock, NULL);
    if (append(profiler, "(outside)") && sf_profiler_intern(profiler, "(too many names)") &&
        profiler->probes[SF_OVERFLOW])
        return profiler;
    sf_profiler_free(profiler);
    return NULL;
}

void sf_profiler_free(struct sf_profiler *profiler)
{
    for (uint32_t id = 0; profiler && id < profiler->probe_count; id++)
        free(profiler->probes[id]);
    free(profiler);
}

void sf_profiler_restart(struct sf_profiler *profiler, sf_ticks now)
{
    profiler->line.start = now;
    profiler->recorders = NULL;
    profiler->threads = 0;
    for (uint32_t id = 0; id < profiler->probe_count; id++) {
        memset(profiler->probes[id], 0, offsetof(struct sf_probe, name));
        pthread_mutex_init(&profiler->probes[id]->lock, NULL);
    }
}
