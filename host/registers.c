#include "host/registers.h"

#include "host/self.h"

/* MSRs that follow one another go to the driver together, since msr-safe takes them in one call. */
static size_t leading_msrs(const struct sf_host *host, const struct sf_register *registers,
                           size_t count)
{
    size_t run = 0;
    while (host->live && run < count && registers[run].space == SF_SPACE_MSR)
        run++;
    return run;
}

static enum sf_status blame(const char *verb, const struct sf_register *reg,
                            const struct sf_error *why, struct sf_error *err)
{
    char name[64];
    return sf_fail(err, why->status, "cannot %s %s: %s", verb, sf_register_name(reg, name),
                   why->message);
}

/* A capture may hold configuration space, but no other register. */
static enum sf_status read_device(struct sf_host *host, const struct sf_register *reg,
                                  uint64_t *value, struct sf_error *err)
{
    if (reg->space == SF_SPACE_PCI) {
        uint32_t word;
        SF_TRY(sf_pci_read(host->pci, reg->pci, reg->address, &word, err));
        *value = word;
        return SF_OK;
    }
    SF_TRY(sf_host_need_live(host, err));
    return sf_mmio_read(host->mmio, reg->address, reg->bytes, value, err);
}

static enum sf_status write_device(struct sf_host *host, const struct sf_register *reg,
                                   uint64_t value, struct sf_error *err)
{
    SF_TRY(sf_host_need_live(host, err));
    if (reg->space == SF_SPACE_PCI)
        return sf_pci_write(host->pci, reg->pci, reg->address, (uint32_t)value, err);
    return sf_mmio_write(host->mmio, reg->address, reg->bytes, value, err);
}

enum sf_status sf_host_read_registers(void *self, const struct sf_register *registers, size_t count,
                                      uint64_t *values, struct sf_error *err)
{
    struct sf_host *host = self;
    struct sf_error why;
    for (size_t i = 0, run; i < count; i += run ? run : 1) {
        run = leading_msrs(host, &registers[i], count - i);
        if (run > 0)
            SF_TRY(sf_msrs_read(host->msrs[host->driver], &registers[i], run, &values[i], err));
        else if (read_device(host, &registers[i], &values[i], &why) != SF_OK)
            return blame("read", &registers[i], &why, err);
    }
    return SF_OK;
}

enum sf_status sf_host_write_registers(void *self, const struct sf_register *registers,
                                       size_t count, const uint64_t *values, struct sf_error *err)
{
    struct sf_host *host = self;
    struct sf_error why;
    for (size_t i = 0, run; i < count; i += run ? run : 1) {
        run = leading_msrs(host, &registers[i], count - i);
        if (run > 0)
            SF_TRY(sf_msrs_write(host->msrs[host->driver], &registers[i], run, &values[i], err));
        else if (write_device(host, &registers[i], values[i], &why) != SF_OK)
            return blame("write", &registers[i], &why, err);
    }
    return SF_OK;
}
