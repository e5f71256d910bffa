#include "mapping/location.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/file.h"
#include "base/system.h"

static const struct sf_location system_store = { .path = "/var/lib/sfkit", .system = true };

static enum sf_status named(const char *dir, struct sf_location *out, struct sf_error *err)
{
    if (!*dir)
        return sf_fail(err, SF_INVALID, "the name of the map store is empty");
    size_t length = strlen(dir);
    while (length > 1 && dir[length - 1] == '/')
        length--;
    out->system = false;
    return sf_path(out->path, err, "%.*s", (int)length, dir);
}

static bool caller_may(const char *folder, const char *name, int mode)
{
    char path[PATH_MAX];
    sf_caller_enter();
    bool allowed = sf_path(path, NULL, "%s/%s", folder, name) == SF_OK &&
                   faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0;
    sf_caller_leave();
    return allowed;
}

static bool checkout_at(const char *folder, int mode, struct sf_location *out)
{
    out->system = false;
    return caller_may(folder, "include/sfkit.h", F_OK) && caller_may(folder, "maps", mode) &&
           sf_path(out->path, NULL, "%s/maps", folder) == SF_OK;
}

/* The checkout in whose build/ this program lies, or else the one that we are in. */
static bool checkout(int mode, struct sf_location *out)
{
    char path[PATH_MAX];
    if (realpath("/proc/self/exe", path)) {
        for (char *slash; (slash = strrchr(path, '/'));) {
            bool built_here = strcmp(slash, "/build") == 0;
            *slash = '\0';
            if (built_here && checkout_at(path, mode, out))
                return true;
        }
    }
    return getcwd(path, sizeof path) && checkout_at(path, mode, out);
}

static bool user_store(struct sf_location *out)
{
    const char *state = sf_system_variable("XDG_STATE_HOME"), *home = sf_system_variable("HOME");
    out->system = false;
    if (state && *state == '/')
        return sf_path(out->path, NULL, "%s/sfkit", state) == SF_OK;
    return home && sf_path(out->path, NULL, "%s/.local/state/sfkit", home) == SF_OK;
}

enum sf_status sf_location_to_write(const char *dir, struct sf_location *out, struct sf_error *err)
{
    dir = dir ? dir : sf_system_variable("SFKIT_DIR");
    if (dir)
        return named(dir, out, err);
    if (checkout(W_OK, out))
        return SF_OK;
    if (geteuid() == 0)
        *out = system_store;
    else if (!user_store(out))
        return sf_fail(err, SF_INVALID,
                       "HOME is not set, so name a folder for the maps with --dir");
    return SF_OK;
}

enum sf_status sf_locations_to_read(const char *dir, struct sf_location out[SF_MAX_LOCATIONS],
                                    size_t *count, struct sf_error *err)
{
    dir = dir ? dir : sf_system_variable("SFKIT_DIR");
    *count = 1;
    if (dir)
        return named(dir, out, err);

    /* The one that we would write comes first. */
    *count = checkout(R_OK, out);
    if (geteuid() == 0)
        out[(*count)++] = system_store;
    *count += user_store(&out[*count]);
    if (geteuid() != 0)
        out[(*count)++] = system_store;
    return SF_OK;
}

void sf_location_enter(const struct sf_location *location)
{
    if (!location->system)
        sf_caller_enter();
}

void sf_location_leave(const struct sf_location *location)
{
    if (!location->system)
        sf_caller_leave();
}
