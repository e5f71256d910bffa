#include "base/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool sf_system_has(const char *root, const char *path)
{
    char whole[PATH_MAX];
    struct stat about; /* not access(), which would ask as root even for the caller */
    return sf_path(whole, NULL, "%s%s", root, path) == SF_OK && stat(whole, &about) == 0;
}

bool sf_system_head(const char *root, const char *path, char *text, size_t size)
{
    char whole[PATH_MAX];
    text[0] = '\0';
    if (sf_path(whole, NULL, "%s%s", root, path) != SF_OK)
        return false;
    int fd = open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a captured FIFO must not hang us */
    if (fd < 0)
        return false;

    size_t length = 0;
    ssize_t got = 0;
    while (length + 1 < size && (got = read(fd, text + length, size - 1 - length)) > 0)
        length += got;
    close(fd);
    text[got < 0 ? 0 : length] = '\0';
    return got >= 0;
}

bool sf_system_line(const char *root, const char *path, char *line, size_t size)
{
    bool found = sf_system_head(root, path, line, size);
    line[strcspn(line, "\r\n")] = '\0';
    return found;
}

bool sf_system_choice(const char *root, const char *path, char *word, size_t size)
{
    char line[256];
    sf_system_line(root, path, line, sizeof line);
    const char *bracket = strchr(line, '[');
    const char *chosen = bracket ? bracket + 1 : "";
    snprintf(word, size, "%.*s", (int)strcspn(chosen, "]"), chosen);
    return bracket != NULL;
}

bool sf_system_cpu_offline(const char *root, int cpu)
{
    char path[64], online[8];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/online", cpu);
    return sf_system_line(root, path, online, sizeof online) && online[0] == '0';
}

enum sf_status sf_system_check_lockdown(const char *root, struct sf_error *err)
{
    static const char path[] = "/sys/kernel/security/lockdown";
    char mode[32];
    if (!sf_system_choice(root, path, mode, sizeof mode) || strcmp(mode, "none") == 0)
        return SF_OK;
    return sf_fail(err, SF_DENIED,
                   "kernel lockdown forbids writing registers, even to root (%s says "
                   "%s); " SF_LOCKDOWN_REMEDY,
                   path, mode);
}

const char *sf_system_variable(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}
