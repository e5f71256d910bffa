#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "counters/guard.h"
#include "tools/sfinfo/commands.h"

static const struct cli_syntax syntax = {
    .usage = "Usage: sfinfo restore [OPTION]...\n"
             "Put back the registers that a killed run left changed, as the next run would.",
    .options = (const struct cli_option[]){ { .more = cli_common_options },
                                            { .more = cli_access_options },
                                            { 0 } },
    .footer = "Here --force discards a journal that is damaged, untrusted or cannot be undone.",
};

static const struct {
    const char *key, *sentence;
} outcomes[] = {
    [SF_JOURNAL_NONE] = { "none", "nothing to restore" },
    [SF_JOURNAL_UNDONE] = { "undone", "undid a killed run" },
    [SF_JOURNAL_VOID] = { "void", "removed a journal from before the last boot" },
    [SF_JOURNAL_DISCARDED] = { "discarded", "discarded a journal; its registers may stay changed" },
};

/* A guard for each socket, so that waiting for one keeps nobody off the others. */
static enum sf_status restore_socket(const struct sf_platform *platform, int socket,
                                     struct sf_recovery *out, struct sf_error *err)
{
    const char *folder = platform->machine->is.guard_folder;
    struct sf_guard *guard;
    *out = (struct sf_recovery){ 0 };
    if (folder && access(folder, F_OK) != 0 && errno == ENOENT)
        return SF_OK; /* nothing has run since the boot */
    SF_TRY(sf_guard_open(platform, &guard, err));
    enum sf_status status = sf_guard_recover(guard, socket, platform->options.force, out, err);
    sf_guard_close(guard, NULL);
    return status;
}

static void print_recovery(int socket, const struct sf_recovery *recovery, bool simulated)
{
    printf("%ssocket %d: %s", simulated ? "simulated " : "", socket,
           outcomes[recovery->outcome].sentence);
    if (recovery->outcome == SF_JOURNAL_UNDONE)
        printf(", putting back %zu register%s", recovery->registers,
               recovery->registers == 1 ? "" : "s");
    printf("\n");
}

/* One socket's trouble does not keep the others from being restored. */
static enum sf_status restore(struct sf_error *err)
{
    struct sf_platform *platform;
    SF_TRY(cli_open_platform(&platform, err));
    const bool simulated = platform->machine->is.simulated;
    json_t *sockets = json_array();
    enum sf_status status = SF_OK;
    for (size_t s = 0; s < platform->socket_count; s++) {
        const int socket = platform->sockets[s].id;
        struct sf_recovery recovery;
        struct sf_error why;
        if (restore_socket(platform, socket, &recovery, &why) != SF_OK) {
            if (status != SF_OK)
                cli_note("%s", err->message);
            status = sf_fail(err, sf_failure(why.status), "%s", why.message);
        } else if (cli.json) {
            json_array_append_new(sockets, json_pack("{si ss sI}", "id", socket, "journal",
                                                     outcomes[recovery.outcome].key, "registers",
                                                     (json_int_t)recovery.registers));
        } else {
            print_recovery(socket, &recovery, simulated);
        }
    }
    if (status == SF_OK && cli.json)
        status = cli_print_json(simulated, json_pack("{sO}", "sockets", sockets), err);
    json_decref(sockets);
    return status;
}

int sfinfo_restore(int argc, char **argv)
{
    struct sf_error err;
    cli_parse(&syntax, argc, argv);
    return cli_finish(restore(&err), &err);
}
