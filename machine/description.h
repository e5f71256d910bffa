/* What a machine is: plain data, filled in when it is opened and constant afterwards. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A string that could not be found is empty, and such a number is -1. */
struct sf_processor {
    char identity[128]; /* perf's form, "GenuineIntel-6-55-4"; on IBM Z "IBM,3906,704,M03" */
    char vendor[32];
    char name[128];
    int family, model, stepping;
    bool hypervisor, hybrid;
};

struct sf_cpu {
    int id;       /* the kernel's number */
    int socket;   /* physical package id, never a NUMA node */
    int core;     /* unique in the machine; hyperthreads share it */
    int node;     /* -1 if its node is offline */
    bool allowed; /* inside the cpuset and the affinity that we started with */
};

struct sf_range {
    uint64_t start, end; /* physical; end is exclusive */
};

struct sf_node {
    int id;
    int socket;              /* -1 for memory with no CPUs of its own */
    uint64_t bytes;          /* of memory */
    struct sf_range *ranges; /* ascending; none if the kernel does not tell */
    size_t range_count;
};

struct sf_topology {
    struct sf_cpu *cpus; /* the online ones, by ascending id */
    size_t cpu_count;
    int *sockets; /* ascending package ids, which may have gaps */
    size_t socket_count;
    struct sf_node *nodes;
    size_t node_count;
    size_t core_count, dies_per_socket;
    uint64_t l2_bytes, l3_bytes; /* of one cache; 0 if there is none */
    unsigned l2_ways;            /* 0 if unknown */
};

/* What a paper's reader would ask about the system. Empty where unknown. */
struct sf_settings {
    char host[256], boot[40], kernel[128], microcode[24], huge_pages[24], governor[32];
};

struct sf_description {
    const char *spec; /* as given: "host", "sim:skx24,seed=7" */
    bool simulated;   /* for labelling output and keeping stores apart, never for choosing logic */
    uint64_t seed;    /* for the tools' own draws: a simulated machine's is in its spec */
    struct sf_processor processor;
    struct sf_topology topology;
    struct sf_settings settings;
    /* Where the locks and the journal live; NULL if the registers end with this process. */
    const char *guard_folder;
};

/* NULL if it is offline or does not exist. */
const struct sf_cpu *sf_topology_cpu(const struct sf_topology *topology, int id);
const struct sf_node *sf_topology_node(const struct sf_topology *topology, int id);

/* Fails unless we may run on the CPU, telling "offline" from "outside this cpuset". */
enum sf_status sf_topology_check_cpu(const struct sf_topology *topology, int id,
                                     struct sf_error *err);

/* The first CPU that we may run on in a socket and a node; -1 means any. If there is none, the
 * message lists the allowed CPUs. */
enum sf_status sf_topology_find_cpu(const struct sf_topology *topology, int socket, int node,
                                    const struct sf_cpu **out, struct sf_error *err);

/* How many NUMA nodes have CPUs of this socket: above 1 under sub-NUMA clustering. */
size_t sf_topology_clusters(const struct sf_topology *topology, int socket);

void sf_topology_free(struct sf_topology *topology);
