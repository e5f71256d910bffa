#include "counters/named.h"

#include "counters/discovery.h"

struct walk {
    sf_msr_visitor *visit;
    void *context;
    struct sf_named_msr msr; /* what the next rows have in common */
    uint32_t base;
};

static void visit_row(struct walk *walk, struct sf_register_row row, const char *role,
                      uint64_t writable)
{
    for (unsigned i = 0; i < row.count; i++) {
        struct sf_named_msr msr = walk->msr;
        msr.number = walk->base + sf_row_offset(row, i);
        msr.writable = writable;
        msr.role = role;
        msr.index = row.count > 1 ? (int)i : -1;
        walk->visit(walk->context, &msr);
    }
}

static void visit_one(struct walk *walk, uint32_t number, const char *role, uint64_t writable)
{
    visit_row(walk, (struct sf_register_row){ number, 0, number != 0 }, role, writable);
}

static void visit_cpu(struct walk *walk, const struct sf_generation_layout *layout)
{
    const struct sf_box_layout *core = layout->units[SF_UNIT_CORE];
    const struct sf_box_layout *fixed = layout->units[SF_UNIT_FIXED];
    walk->msr = (struct sf_named_msr){ .part = "core", .box = -1 };
    visit_row(walk, core->counters, "counter", 0);
    visit_row(walk, core->controls, "control", sf_control_bits(core));
    visit_one(walk, SF_MSR_CORE_ENABLE, "enable",
              (SF_BIT(core->counters.count) - 1) | (SF_BIT(fixed->counters.count) - 1) << 32);
    visit_one(walk, SF_MSR_PREFETCHERS, "prefetchers", layout->prefetcher_bits);
    walk->msr.part = "fixed";
    visit_row(walk, fixed->counters, "counter", 0);
    visit_row(walk, fixed->box_control, "control", SF_BIT(4 * fixed->counters.count) - 1);
}

static uint64_t switch_bits(const struct sf_generation_layout *layout)
{
    return layout->global.freeze | layout->global.unfreeze;
}

void sf_named_msrs(const struct sf_platform *platform, int socket, sf_msr_visitor *visit,
                   void *context)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    struct walk walk = { .visit = visit, .context = context };
    visit_cpu(&walk, layout);

    walk.msr = (struct sf_named_msr){ .part = "rapl", .box = -1, .socket_wide = true };
    visit_one(&walk, SF_MSR_ENERGY_UNIT, "unit", 0);
    visit_row(&walk, layout->units[SF_UNIT_RAPL]->counters, "counter", 0);

    walk.msr.part = "uncore";
    visit_one(&walk, layout->slices.msr, "slice count", 0);
    for (size_t i = 0; i < boxes->switch_count; i++)
        if (boxes->switches[i].space == SF_SPACE_MSR)
            visit_one(&walk, boxes->switches[i].address, "global control", switch_bits(layout));

    const struct sf_box_layout *cha = layout->units[SF_UNIT_CHA];
    walk.msr.part = "cha";
    for (unsigned box = 0, slices = sf_slice_limit(platform, socket); box < slices; box++) {
        walk.msr.box = (int)box;
        walk.base = sf_box_base(cha, box);
        visit_row(&walk, cha->box_control, "box control", cha->freeze | cha->freeze_enable);
        visit_row(&walk, cha->controls, "control", sf_control_bits(cha));
        visit_row(&walk, cha->filters, "filter", UINT32_MAX);
        visit_row(&walk, cha->counters, "counter", 0);
    }
}

struct lookup {
    uint64_t number;
    struct sf_permit permit;
};

static void match_msr(void *context, const struct sf_named_msr *msr)
{
    struct lookup *lookup = context;
    if (msr->number == lookup->number)
        lookup->permit = (struct sf_permit){ msr->writable, msr->socket_wide };
}

static bool same_register(const struct sf_register *a, const struct sf_register *b)
{
    return a->space == b->space && a->address == b->address && a->bytes == b->bytes &&
           a->pci.segment == b->pci.segment && a->pci.bus == b->pci.bus &&
           a->pci.device == b->pci.device && a->pci.function == b->pci.function;
}

static bool in_row(const struct sf_register *reg, struct sf_register base,
                   struct sf_register_row row)
{
    for (unsigned i = 0; i < row.count; i++) {
        const struct sf_register named = sf_box_register(base, row, i);
        if (same_register(reg, &named))
            return true;
    }
    return false;
}

static uint64_t device_bits(const struct sf_platform *platform, int socket,
                            const struct sf_register *reg)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct sf_box_layout *imc = layout->units[SF_UNIT_IMC];
    const struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    for (size_t i = 0; i < boxes->switch_count; i++)
        if (same_register(reg, &boxes->switches[i]))
            return switch_bits(layout);
    for (size_t i = 0; i < boxes->channel_count; i++) {
        const struct sf_register base = boxes->channels[i].base;
        if (in_row(reg, base, imc->box_control))
            return imc->freeze | imc->freeze_enable;
        if (in_row(reg, base, imc->controls) || in_row(reg, base, imc->clock_control))
            return sf_control_bits(imc);
    }
    return 0;
}

struct sf_permit sf_named_permit(const struct sf_platform *platform, int socket,
                                 const struct sf_register *reg)
{
    if (!platform->discovery->layout)
        return (struct sf_permit){ 0 };
    if (reg->space != SF_SPACE_MSR)
        return (struct sf_permit){ .writable = device_bits(platform, socket, reg) };

    /* A CPU that is offline now has no socket to tell. */
    const struct sf_cpu *cpu = sf_topology_cpu(&platform->machine->is.topology, reg->cpu);
    struct lookup lookup = { .number = reg->address };
    if (!cpu || cpu->socket == socket)
        sf_named_msrs(platform, socket, match_msr, &lookup);
    return lookup.permit;
}

uint64_t sf_kernel_bits(const struct sf_generation_layout *layout, const struct sf_register *reg,
                        uint64_t value)
{
    const struct sf_box_layout *core = layout->units[SF_UNIT_CORE];
    const uint64_t interrupting = core->enable | SF_BIT(20);
    if (reg->space != SF_SPACE_MSR)
        return 0;
    if (reg->address == SF_MSR_FIXED_CONTROL) /* bit 3 of a field, spread over all four */
        return (value >> 3 & 0x11111111) * 0xf;
    if (in_row(reg, sf_msr(reg->cpu, 0), core->controls) && (value & interrupting) == interrupting)
        return UINT64_MAX;
    return 0;
}
