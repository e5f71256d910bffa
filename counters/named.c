#include "counters/named.h"

#include "counters/discovery.h"

struct walk {
    sf_msr_visitor *visit;
    void *context;
    struct sf_named_msr msr; /* what the next rows have in common */
    uint32_t base;
};

static void visit_at(struct walk *walk, struct sf_register_row row, unsigned index,
                     const char *role, uint64_t writable, struct sf_gate gate)
{
    walk->msr.number = walk->base + sf_row_offset(row, index);
    walk->msr.permit.writable = writable;
    walk->msr.permit.gate = gate;
    walk->msr.role = role;
    walk->msr.index = row.count > 1 ? (int)index : -1;
    walk->visit(walk->context, &walk->msr);
}

static void visit_row(struct walk *walk, struct sf_register_row row, const char *role,
                      uint64_t writable)
{
    for (unsigned i = 0; i < row.count; i++)
        visit_at(walk, row, i, role, writable, (struct sf_gate){ 0 });
}

static struct sf_gate gate_of(const struct sf_box_layout *layout, uint64_t base, unsigned index)
{
    if (layout->controls.count == 0) /* a fixed counter's field: kernel and user mode */
        return (struct sf_gate){ layout->box_control.first, UINT64_C(3) << 4 * index };
    return (struct sf_gate){ base + sf_row_offset(layout->controls, index),
                             sf_running_bits(layout) };
}

static void visit_counters(struct walk *walk, const struct sf_box_layout *layout,
                           struct sf_register_row row, const char *role)
{
    for (unsigned i = 0; i < row.count; i++)
        visit_at(walk, row, i, role, SF_BIT(layout->width) - 1, gate_of(layout, walk->base, i));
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
    visit_counters(walk, core,
                   (struct sf_register_row){ SF_MSR_WHOLE_COUNTER, 1, core->counters.count },
                   "whole counter");
    visit_row(walk, core->controls, "control", sf_control_bits(core));
    visit_one(walk, SF_MSR_CORE_ENABLE, "enable",
              (SF_BIT(core->counters.count) - 1) | (SF_BIT(fixed->counters.count) - 1) << 32);
    visit_one(walk, SF_MSR_PREFETCHERS, "prefetchers", layout->prefetcher_bits);
    visit_one(walk, SF_MSR_APERF, "cycles (APERF)", 0);
    if (layout->tsx_counters)
        visit_one(walk, SF_MSR_TSX_FORCE_ABORT, "TSX force abort", 0);
    walk->msr.part = "fixed";
    visit_counters(walk, fixed, fixed->counters, "counter");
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

    walk.msr = (struct sf_named_msr){ .part = "rapl", .box = -1, .permit.socket_wide = true };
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
        visit_counters(&walk, cha, cha->counters, "counter");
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
        lookup->permit = msr->permit;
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

/* A channel's counter is written in halves, as its controls are 32 bits wide too. */
static struct sf_permit count_permit(const struct sf_box_layout *imc, struct sf_register base,
                                     const struct sf_register *reg)
{
    const unsigned general = imc->counters.count;
    for (unsigned n = 0; n <= general; n++) {
        const struct sf_gate clock = { base.address + imc->clock_control.first, SF_CLOCK_ENABLE };
        const struct sf_gate gate = n < general ? gate_of(imc, base.address, n) : clock;
        struct sf_register half = n < general ? sf_box_register(base, imc->counters, n)
                                              : sf_box_register(base, imc->clock_counter, 0);
        for (unsigned shift = 0; shift < 64; shift += 32, half.address += 4)
            if (same_register(reg, &half))
                return (struct sf_permit){ (uint32_t)((SF_BIT(imc->width) - 1) >> shift),
                                           .gate = gate };
    }
    return (struct sf_permit){ 0 };
}

static struct sf_permit device_permit(const struct sf_platform *platform, int socket,
                                      const struct sf_register *reg)
{
    const struct sf_generation_layout *layout = platform->discovery->layout;
    const struct sf_box_layout *imc = layout->units[SF_UNIT_IMC];
    const struct sf_socket_boxes *boxes = sf_socket_boxes(platform, socket);
    struct sf_permit permit = { 0 };
    for (size_t i = 0; i < boxes->switch_count; i++)
        if (same_register(reg, &boxes->switches[i]))
            permit.writable = switch_bits(layout);
    for (size_t i = 0; !permit.writable && i < boxes->channel_count; i++) {
        const struct sf_register base = boxes->channels[i].base;
        if (in_row(reg, base, imc->box_control))
            permit.writable = imc->freeze | imc->freeze_enable;
        else if (in_row(reg, base, imc->controls) || in_row(reg, base, imc->clock_control))
            permit.writable = sf_control_bits(imc);
        else
            permit = count_permit(imc, base, reg);
    }
    return permit;
}

struct sf_permit sf_named_permit(const struct sf_platform *platform, int socket,
                                 const struct sf_register *reg)
{
    if (!platform->discovery->layout)
        return (struct sf_permit){ 0 };
    if (reg->space != SF_SPACE_MSR)
        return device_permit(platform, socket, reg);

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
