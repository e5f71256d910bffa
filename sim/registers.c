#include "sim/registers.h"

#include "base/system.h"
#include "sim/clock.h"
#include "sim/core.h"
#include "sim/cpus.h"
#include "sim/mmio.h"
#include "sim/msr.h"
#include "sim/pci.h"

static enum sf_status require(bool met, enum sf_status status, const char *otherwise,
                              struct sf_error *err)
{
    return met ? SF_OK : sf_fail(err, status, "%s", otherwise);
}

static enum sf_status check(const struct sim_spec *spec, enum sf_prerequisite need,
                            struct sf_error *err)
{
    switch (need) {
    case SF_NEED_MSR_DRIVER:
        return require(spec->msr == SIM_MSR_DIRECT, SF_UNAVAILABLE,
                       "the msr module is not loaded; as root, run 'modprobe msr'", err);
    case SF_NEED_MSR_PRIVILEGE:
        SF_TRY(check(spec, SF_NEED_MSR_DRIVER, err));
        return require(spec->root, SF_DENIED, "only root may use the msr driver; run with sudo",
                       err);
    case SF_NEED_NO_LOCKDOWN:
        return require(!spec->lockdown, SF_DENIED, "the kernel is in lockdown; " SF_LOCKDOWN_REMEDY,
                       err);
    case SF_NEED_MSR_SAFE:
        return require(spec->msr == SIM_MSR_SAFE, SF_UNAVAILABLE, "msr-safe is not loaded", err);
    case SF_NEED_PCI_CONFIG:
        return require(spec->root, SF_DENIED,
                       "only root may read configuration space beyond 64 bytes; run with sudo",
                       err);
    case SF_NEED_DEV_MEM:
        SF_TRY(check(spec, SF_NEED_NO_LOCKDOWN, err));
        SF_TRY(require(spec->root, SF_DENIED, "only root may open /dev/mem; run with sudo", err));
        return require(spec->dev_mem, SF_DENIED,
                       "the kernel refuses to map /dev/mem; boot with iomem=relaxed", err);
    case SF_NEED_PERF_CPU_WIDE:
        return require(spec->perf, SF_DENIED,
                       "perf_event_paranoid forbids counting a whole CPU; have it lowered to 0",
                       err);
    case SF_NEED_FRAME_NUMBERS:
        return require(spec->root, SF_DENIED,
                       "physical addresses are hidden without CAP_SYS_ADMIN; run with sudo", err);
    default:
        return SF_OK;
    }
}

static enum sf_status permit_msr(const struct sim *sim, const struct sf_register *reg, bool writing,
                                 struct sf_error *err)
{
    const bool safe = sim->driver == SF_MSR_SAFE;
    SF_TRY(check(&sim->spec, safe ? SF_NEED_MSR_SAFE : SF_NEED_MSR_PRIVILEGE, err));
    if (!sf_sim_online(sim, reg->cpu))
        return sf_fail(err, SF_UNAVAILABLE, "CPU %d is offline or does not exist", reg->cpu);
    SF_TRY(require(reg->address != sim->spec.denied_msr, SF_DENIED,
                   safe ? "it is not in msr-safe's allowlist" : "Permission denied", err));
    return writing && !safe ? check(&sim->spec, SF_NEED_NO_LOCKDOWN, err) : SF_OK;
}

static enum sf_status permit(const struct sim *sim, const struct sf_register *reg, bool writing,
                             struct sf_error *err)
{
    enum { PUBLIC_CONFIG_BYTES = 64 };
    if (writing && sim->tally.writes == sim->spec.faults.refused_write)
        return sf_fail(err, SF_DENIED, "Permission denied");
    if (reg->space == SF_SPACE_MSR)
        return permit_msr(sim, reg, writing, err);
    if (reg->space == SF_SPACE_MMIO)
        return check(&sim->spec, SF_NEED_DEV_MEM, err);
    if (writing || reg->address >= PUBLIC_CONFIG_BYTES)
        SF_TRY(check(&sim->spec, SF_NEED_PCI_CONFIG, err));
    return writing ? check(&sim->spec, SF_NEED_NO_LOCKDOWN, err) : SF_OK;
}

bool sf_sim_access(struct sim *sim, const struct sf_register *reg, struct sim_access *access)
{
    if (reg->space == SF_SPACE_MSR)
        return reg->bytes == 8 && sf_topology_cpu(sim->topology, reg->cpu) &&
               sf_sim_msr_access(sim, reg->cpu, reg->address, access);
    if (reg->space == SF_SPACE_MMIO)
        return sf_sim_mmio_access(sim, reg->address, reg->bytes, access);
    const struct sim_function *function = sf_sim_pci_find(sim, reg->pci);
    return function && reg->bytes == 4 && sf_sim_pci_access(sim, function, reg->address, access);
}

static enum sf_status attempt(struct sim *sim, const struct sf_register *reg,
                              struct sim_access *access, struct sf_error *err)
{
    const bool writing = access->kind == SIM_WRITE;
    enum sf_status status = permit(sim, reg, writing, err);
    if (status == SF_OK && !sf_sim_access(sim, reg, access))
        status = sf_fail(err, SF_IO, "the processor has no such register%s",
                         writing ? ", or rejects the value" : "");
    if (status == SF_OK || !err)
        return status;
    char name[64];
    return sf_fail(err, status, "cannot %s %s: %s", writing ? "write" : "read",
                   sf_register_name(reg, name), err->message);
}

/* Of a register that exists. */
static unsigned socket_of(const struct sim *sim, const struct sf_register *reg)
{
    if (reg->space == SF_SPACE_MSR)
        return sim_socket_of(sim, reg->cpu);
    if (reg->space == SF_SPACE_MMIO)
        return sf_sim_mmio_socket(sim, reg->address);
    return sf_sim_pci_find(sim, reg->pci)->socket;
}

enum sf_status sf_sim_read_registers(void *self, const struct sf_register *registers, size_t count,
                                     uint64_t *values, struct sf_error *err)
{
    SIM_ENTER(self);
    const int cpu = sf_sim_pinned_cpu(sim);
    for (size_t i = 0; i < count; i++) {
        const struct sf_register *reg = &registers[i];
        struct sim_access access = { .kind = SIM_READ };
        SF_TRY(attempt(sim, reg, &access, err));
        values[i] = access.value;

        const unsigned socket = socket_of(sim, reg);
        sim->tally.wrong_cpu_reads += reg->space == SF_SPACE_MSR
                                          ? cpu != reg->cpu
                                          : cpu < 0 || sim_socket_of(sim, cpu) != socket;
        sf_sim_charge_reads(sim, socket, 1);
    }
    return SF_OK;
}

enum sf_status sf_sim_write_registers(void *self, const struct sf_register *registers, size_t count,
                                      const uint64_t *values, struct sf_error *err)
{
    SIM_ENTER(self);
    for (size_t i = 0; i < count; i++) {
        const struct sf_register *reg = &registers[i];
        sim->tally.writes++;
        sim->tally.core_writes +=
            reg->space == SF_SPACE_MSR && sf_sim_is_core_counter_msr(sim, reg->address);
        SF_TRY(attempt(sim, reg, &(struct sim_access){ SIM_WRITE, values[i] }, err));
        sf_sim_charge_write(sim);
    }
    return SF_OK;
}

enum sf_status sf_sim_check(void *self, enum sf_prerequisite need, struct sf_error *err)
{
    const struct sim *sim = self;
    return check(&sim->spec, need, err);
}

void sf_sim_use_msr_driver(void *self, enum sf_msr_driver driver)
{
    SIM_ENTER(self);
    sim->driver = driver;
}

enum sf_status sf_sim_list_pci(void *self, const struct sf_pci_function **functions, size_t *count,
                               struct sf_error *err)
{
    (void)err;
    const struct sim *sim = self;
    *functions = sim->functions;
    *count = sim->function_count;
    return SF_OK;
}
