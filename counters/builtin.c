#include "counters/builtin.h"

#include <linux/perf_event.h>

enum {
    HSX = 1 << SF_GEN_HSX,
    SKX = 1 << SF_GEN_SKX,
    ICX = 1 << SF_GEN_ICX,
    SPR = 1 << SF_GEN_SPR,
    GNR = 1 << SF_GEN_GNR,
    ALL = HSX | SKX | ICX | SPR | GNR,
};

#define CODE(event, umask, extension) ((event) | (umask) << 8 | (uint64_t)(extension) << 32)
#define CORE(event, umask) .unit = SF_UNIT_CORE, .control = CODE(event, umask, 0)
#define CHA(event, umask, extension) .unit = SF_UNIT_CHA, .control = CODE(event, umask, extension)
#define IMC(event, umask) .unit = SF_UNIT_IMC, .control = CODE(event, umask, 0)
#define IS(text) .description = (text)

/* clang-format off */
const struct sf_builtin_event sf_builtin_events[] = {
    { "instructions", "INST_RETIRED.ANY", ALL, SF_UNIT_FIXED, IS("instructions retired"),
      .role = SF_ROLE_INSTRUCTIONS },
    { "cycles", "cpu-cycles CPU_CLK_UNHALTED.THREAD", ALL, SF_UNIT_FIXED,
      IS("core cycles while not halted"), .role = SF_ROLE_CYCLES },
    { "ref-cycles", "CPU_CLK_UNHALTED.REF_TSC", ALL, SF_UNIT_FIXED,
      IS("TSC cycles while not halted"), .role = SF_ROLE_REF_CYCLES },

    { "INST_RETIRED.ANY_P", "", ALL, CORE(0xc0, 0), IS("instructions, on a general counter"),
      .role = SF_ROLE_INSTRUCTIONS },
    { "CPU_CLK_UNHALTED.THREAD_P", "", ALL, CORE(0x3c, 0), IS("cycles, on a general counter"),
      .role = SF_ROLE_CYCLES },
    { "branches", "branch-instructions BR_INST_RETIRED.ALL_BRANCHES", ALL, CORE(0xc4, 0),
      IS("branches retired") },
    { "branch-misses", "BR_MISP_RETIRED.ALL_BRANCHES", ALL, CORE(0xc5, 0),
      IS("mispredicted branches retired") },
    { "cache-references", "LONGEST_LAT_CACHE.REFERENCE", ALL, CORE(0x2e, 0x4f),
      IS("the core's requests to L3") },
    { "cache-misses", "LONGEST_LAT_CACHE.MISS", ALL, CORE(0x2e, 0x41),
      IS("the core's requests that missed L3") },
    { "MEM_UOPS_RETIRED.ALL_LOADS", "loads", HSX, CORE(0xd0, 0x81),
      IS("loads retired (errata HSD29, HSM30)"), .role = SF_ROLE_LOADS },
    { "MEM_INST_RETIRED.ALL_LOADS", "loads", ALL & ~HSX, CORE(0xd0, 0x81), IS("loads retired"),
      .role = SF_ROLE_LOADS },
    { "L1D.REPLACEMENT", "", ALL, CORE(0x51, 0x01), IS("lines brought into L1D") },
    { "L2_RQSTS.MISS", "l2-misses", ALL & ~ICX, CORE(0x24, 0x3f), IS("requests that missed L2"),
      .role = SF_ROLE_L2_MISSES },
    { "L2_RQSTS.ALL_DEMAND_MISS", "l2-misses", ICX, CORE(0x24, 0x27),
      IS("demand requests that missed L2"), .role = SF_ROLE_L2_MISSES },
#define L2_FILLS IS("lines brought into L2"), .role = SF_ROLE_L2_FILLS
    { "L2_LINES_IN.ALL", "l2-fills", HSX, CORE(0xf1, 0x07), L2_FILLS },
    { "L2_LINES_IN.ALL", "l2-fills", SKX | ICX, CORE(0xf1, 0x1f), L2_FILLS },
    { "L2_LINES_IN.ALL", "l2-fills", SPR | GNR, CORE(0x25, 0x1f), L2_FILLS },

    { "SF_EVICTION", "sf-evictions", ALL & ~HSX, CHA(0x3d, 0x07, 0),
      IS("lines that the snoop filter evicted for lack of room"), .role = SF_ROLE_SF_EVICTIONS,
      .unconfirmed = SPR },
#define IN_STATE(state) IS("those of them that were " state), .unconfirmed = SPR
    { "SF_EVICTION.M_STATE", "", ALL & ~HSX, CHA(0x3d, 0x01, 0), IN_STATE("modified") },
    { "SF_EVICTION.E_STATE", "", ALL & ~HSX, CHA(0x3d, 0x02, 0), IN_STATE("exclusive") },
    { "SF_EVICTION.S_STATE", "", ALL & ~HSX, CHA(0x3d, 0x04, 0), IN_STATE("shared") },
#define DATA_READS IS("data reads looked up in the slice"), .role = SF_ROLE_LOOKUPS
    { "LLC_LOOKUP.DATA_READ", "slice-lookups", HSX | SKX, CHA(0x34, 0x03, 0), DATA_READS },
    { "LLC_LOOKUP.DATA_READ", "LLC_LOOKUP.DATA_RD", ICX | SPR | GNR, CHA(0x34, 0xff, 0x1bc1),
      DATA_READS },
#define DATA_MISSES IS("data reads that missed the slice")
    { "LLC_LOOKUP.DATA_READ_MISS", "", ICX, CHA(0x34, 0x01, 0x1bc1), DATA_MISSES },
    { "LLC_LOOKUP.DATA_READ_MISS", "", SPR | GNR, CHA(0x34, 0x01, 0x1fc1), DATA_MISSES },
    { "LLC_LOOKUP.WRITE", "llc-writes", HSX | SKX, CHA(0x34, 0x05, 0),
      IS("writes looked up in the slice") },
    { "LLC_LOOKUP.WRITES_AND_OTHER", "llc-writes", ICX, CHA(0x34, 0xff, 0x1a42),
      IS("writes and other requests looked up in the slice") },
    { "LLC_LOOKUP.WRITE_LOCAL", "llc-writes", SPR | GNR, CHA(0x34, 0xff, 0x842),
      IS("this socket's writes looked up in the slice") },
    { "LLC_LOOKUP.WRITE_REMOTE", "", SPR | GNR, CHA(0x34, 0xff, 0x17c2),
      IS("other sockets' writes looked up in the slice") },
#define VICTIMS IS("lines evicted from the slice")
    { "LLC_VICTIMS.ALL", "LLC_VICTIMS", HSX | ICX | GNR, CHA(0x37, 0x0f, 0), VICTIMS,
      .unconfirmed = HSX },
    { "LLC_VICTIMS.ALL", "LLC_VICTIMS", SKX, CHA(0x37, 0xaf, 0), VICTIMS },
    { "LLC_VICTIMS.LOCAL_ALL", "LLC_VICTIMS", SPR, CHA(0x37, 0x0f, 0x20),
      IS("this socket's lines evicted from the slice") },
    { "LLC_VICTIMS.REMOTE_ALL", "", SPR, CHA(0x37, 0x0f, 0x80),
      IS("other sockets' lines evicted from the slice") },
#define READ_REQUESTS CHA(0x50, 0x03, 0), IS("reads that missed the snoop filter and the slice")
    { "REQUESTS.READS", "", SKX, READ_REQUESTS },
    { "REQUESTS.READS", "slice-lookups", ICX | SPR | GNR, READ_REQUESTS, .role = SF_ROLE_LOOKUPS },
#define PASSING(way) IS("cycles with data passing " way)
    { "RING_BL_USED.UP", "mesh-up", HSX, CHA(0x1d, 0x03, 0), PASSING("up") },
    { "RING_BL_USED.DOWN", "mesh-down", HSX, CHA(0x1d, 0x0c, 0), PASSING("down") },
    { "VERT_RING_BL_IN_USE.UP", "mesh-up", SKX, CHA(0xaa, 0x03, 0), PASSING("up") },
    { "VERT_RING_BL_IN_USE.DN", "mesh-down", SKX, CHA(0xaa, 0x0c, 0), PASSING("down") },
    { "HORZ_RING_BL_IN_USE.LEFT", "mesh-left", SKX, CHA(0xab, 0x03, 0), PASSING("left") },
    { "HORZ_RING_BL_IN_USE.RIGHT", "mesh-right", SKX, CHA(0xab, 0x0c, 0), PASSING("right") },
    { "VERT_RING_BL_IN_USE.UP", "mesh-up", ICX, CHA(0xb2, 0x03, 0), PASSING("up") },
    { "VERT_RING_BL_IN_USE.DN", "mesh-down", ICX, CHA(0xb2, 0x0c, 0), PASSING("down") },
    { "HORZ_RING_BL_IN_USE.LEFT", "mesh-left", ICX, CHA(0xb8, 0x03, 0), PASSING("left") },
    { "HORZ_RING_BL_IN_USE.RIGHT", "mesh-right", ICX, CHA(0xb8, 0x0c, 0), PASSING("right") },
#define CHA_CLOCK "CHA_CLOCKTICKS", "UNC_CHA_CLOCKTICKS UNC_C_CLOCKTICKS"
    { CHA_CLOCK, HSX | SKX | ICX, CHA(0x00, 0, 0), IS("uncore cycles") },
    { CHA_CLOCK, SPR | GNR, CHA(0x01, 0, 0), IS("uncore cycles") },

#define READS "CAS_COUNT.RD CAS_COUNT.READS cas_count_read dram-reads"
#define WRITES "CAS_COUNT.WR CAS_COUNT.WRITES cas_count_write dram-writes"
#define LINES_READ IS("64-byte lines read from memory"), .role = SF_ROLE_DRAM_READS
#define LINES_WRITTEN IS("64-byte lines written to memory"), .role = SF_ROLE_DRAM_WRITES
    { "CAS_COUNT.RD", READS, HSX | SKX, IMC(0x04, 0x03), LINES_READ },
    { "CAS_COUNT.RD", READS, ICX, IMC(0x04, 0x0f), LINES_READ },
    { "CAS_COUNT.RD", READS, SPR, IMC(0x05, 0xcf), LINES_READ },
    { "CAS_COUNT_SCH0.RD", READS, GNR, IMC(0x05, 0xcf), LINES_READ },
    { "CAS_COUNT_SCH1.RD", READS, GNR, IMC(0x06, 0xcf), LINES_READ },
    { "CAS_COUNT.WR", WRITES, HSX | SKX, IMC(0x04, 0x0c), LINES_WRITTEN },
    { "CAS_COUNT.WR", WRITES, ICX, IMC(0x04, 0x30), LINES_WRITTEN },
    { "CAS_COUNT.WR", WRITES, SPR, IMC(0x05, 0xf0), LINES_WRITTEN },
    { "CAS_COUNT_SCH0.WR", WRITES, GNR, IMC(0x05, 0xf0), LINES_WRITTEN },
    { "CAS_COUNT_SCH1.WR", WRITES, GNR, IMC(0x06, 0xf0), LINES_WRITTEN },
    { "ACT_COUNT.ALL", "", HSX | SKX | ICX, IMC(0x01, 0x0b), IS("DRAM pages opened") },
    { "ACT_COUNT.ALL", "", SPR, IMC(0x02, 0xff), IS("DRAM pages opened") },
    { "ACT_COUNT.ALL", "", GNR, IMC(0x02, 0xf7), IS("DRAM pages opened") },
#define CLOSED_FOR(what) IS("DRAM pages closed for " what)
    { "PRE_COUNT.PAGE_MISS", "", HSX | SKX, IMC(0x02, 0x01), CLOSED_FOR("a miss") },
    { "PRE_COUNT.PAGE_MISS", "", ICX, IMC(0x02, 0x0c), CLOSED_FOR("a miss") },
    { "PRE_COUNT.RD", "", SPR, IMC(0x03, 0x11), CLOSED_FOR("a read") },
    { "PRE_COUNT.WR", "", SPR, IMC(0x03, 0x22), CLOSED_FOR("a write") },
    { "PRE_COUNT.RD", "", GNR, IMC(0x03, 0xf1), CLOSED_FOR("a read") },
    { "PRE_COUNT.WR", "", GNR, IMC(0x03, 0xf2), CLOSED_FOR("a write") },
    { "PRE_COUNT.ALL", "", ICX, IMC(0x02, 0x1c), CLOSED_FOR("any reason") },
    { "PRE_COUNT.ALL", "", SPR | GNR, IMC(0x03, 0xff), CLOSED_FOR("any reason") },
#define IMC_CLOCK "IMC_CLOCKTICKS", "UNC_M_CLOCKTICKS"
    { IMC_CLOCK, HSX | SKX | ICX, IMC(0x00, 0x00), IS("DRAM cycles, on a general counter") },
    { IMC_CLOCK, SPR | GNR, IMC(0x01, 0x01), IS("DRAM cycles, on a general counter") },
    { "DRAM_CLOCKTICKS", "DCLK", ALL, SF_UNIT_IMC,
      IS("the channel's fixed clock: DRAM cycles before Ice Lake"), .dram_clock = true },

    { "energy-pkg", "package-energy", ALL, SF_UNIT_RAPL, IS("energy used by the package"),
      .role = SF_ROLE_PACKAGE_ENERGY, .pmu = "power" },
    { "energy-ram", "dram-energy", ALL, SF_UNIT_RAPL, IS("energy used by its memory"),
      .role = SF_ROLE_DRAM_ENERGY, .pmu = "power" },
    { 0 },
};

#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define CACHE(cache, operation, result) PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | \
    PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct sf_generic_event sf_generic_events[] = {
    { "cpu-clock", "", SOFTWARE(CPU_CLOCK), IS("nanoseconds on the CPU's clock") },
    { "task-clock", "", SOFTWARE(TASK_CLOCK), IS("nanoseconds that the task ran") },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), IS("context switches") },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), IS("moves to another CPU") },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS), IS("page faults") },
    { "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), IS("page faults served from memory") },
    { "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), IS("page faults that waited for a disk") },
    { "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), IS("unaligned accesses fixed up") },
    { "emulation-faults", "", SOFTWARE(EMULATION_FAULTS), IS("instructions emulated") },

    { "instructions", "", HARDWARE(INSTRUCTIONS), IS("instructions retired"),
      .role = SF_ROLE_INSTRUCTIONS },
    { "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), IS("core cycles"), .role = SF_ROLE_CYCLES },
    { "ref-cycles", "", HARDWARE(REF_CPU_CYCLES), IS("reference cycles"),
      .role = SF_ROLE_REF_CYCLES },
    { "bus-cycles", "", HARDWARE(BUS_CYCLES), IS("bus cycles") },
    { "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), IS("branches retired") },
    { "branch-misses", "", HARDWARE(BRANCH_MISSES), IS("mispredicted branches") },
    { "cache-references", "", HARDWARE(CACHE_REFERENCES), IS("accesses to the last cache") },
    { "cache-misses", "", HARDWARE(CACHE_MISSES), IS("misses in the last cache") },
    { "stalled-cycles-frontend", "", HARDWARE(STALLED_CYCLES_FRONTEND), IS("stalls in issue") },
    { "stalled-cycles-backend", "", HARDWARE(STALLED_CYCLES_BACKEND), IS("stalls in retirement") },
    { "L1-dcache-loads", "", CACHE(L1D, READ, ACCESS), IS("loads from L1D") },
    { "L1-dcache-load-misses", "", CACHE(L1D, READ, MISS), IS("loads that missed L1D") },
    { "L1-dcache-stores", "", CACHE(L1D, WRITE, ACCESS), IS("stores to L1D") },
    { "L1-icache-load-misses", "", CACHE(L1I, READ, MISS), IS("fetches that missed L1I") },
    { "LLC-loads", "", CACHE(LL, READ, ACCESS), IS("loads from the last cache") },
    { "LLC-load-misses", "", CACHE(LL, READ, MISS), IS("loads that missed the last cache") },
    { "LLC-stores", "", CACHE(LL, WRITE, ACCESS), IS("stores to the last cache") },
    { "LLC-store-misses", "", CACHE(LL, WRITE, MISS), IS("stores that missed the last cache") },
    { "dTLB-loads", "", CACHE(DTLB, READ, ACCESS), IS("loads through the TLB") },
    { "dTLB-load-misses", "", CACHE(DTLB, READ, MISS), IS("loads that missed the TLB") },
    { "dTLB-store-misses", "", CACHE(DTLB, WRITE, MISS), IS("stores that missed the TLB") },
    { "iTLB-load-misses", "", CACHE(ITLB, READ, MISS), IS("fetches that missed the TLB") },
    { 0 },
};

#define IPC "instructions cycles ref-cycles"
#define CPU_EVENTS "loads L1D.REPLACEMENT l2-misses l2-fills " IPC
#define MEMORY "CAS_COUNT.RD CAS_COUNT.WR"
#define IMC_EVENTS MEMORY " ACT_COUNT.ALL PRE_COUNT.PAGE_MISS DRAM_CLOCKTICKS"

const struct sf_preset sf_presets[] = {
    { "ipc", "instructions a cycle, and the clock rate", IPC },
    { "memory", "memory bandwidth", MEMORY },
    { "evictions", "snoop-filter evictions", "SF_EVICTION" },
    { "power", "package and DRAM power", "energy-pkg energy-ram" },
    { "software", "what the kernel counts on any machine",
      "task-clock context-switches cpu-migrations page-faults" },
    { "lookups", "the CHA event that maps lines to slices", "slice-lookups" },
    { "default", "sftest's core, fixed, CHA and IMC events",
      CPU_EVENTS " SF_EVICTION LLC_LOOKUP.DATA_READ llc-writes LLC_VICTIMS " IMC_EVENTS },
    { "mesh", "the same with the four mesh directions on the CHAs",
      CPU_EVENTS " mesh-up mesh-down mesh-left mesh-right " IMC_EVENTS },
    { 0 },
};
/* clang-format on */
