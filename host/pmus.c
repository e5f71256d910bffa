#include "host/perf.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "host/self.h"

static enum sf_status pmu_path(const struct sf_host *host, const char *path,
                               char whole[static PATH_MAX], struct sf_error *err)
{
    return sf_path(whole, err, "%s/sys/bus/event_source/devices/%s", host->root, path);
}

enum sf_status sf_host_list_pmu_folder(void *self, const char *path, struct sf_strings *out,
                                       struct sf_error *err)
{
    char folder[PATH_MAX];
    *out = (struct sf_strings){ 0 };
    SF_TRY(pmu_path(self, path, folder, err));
    struct dirent **entries;
    const int count = scandir(folder, &entries, sf_file_is_visible, versionsort);
    if (count < 0 && (errno == ENOENT || errno == ENOTDIR))
        return SF_OK;
    if (count < 0)
        return sf_fail_errno(err, "cannot list %s", folder);

    for (int i = 0; i < count; i++) {
        sf_strings_add(out, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (out->count == (size_t)count)
        return SF_OK;
    sf_strings_free(out);
    return sf_fail_memory(err);
}

enum sf_status sf_host_read_pmu_file(void *self, const char *path, char *line, size_t size,
                                     struct sf_error *err)
{
    char file[PATH_MAX];
    SF_TRY(pmu_path(self, path, file, err));
    return sf_file_read_line(file, line, size, err);
}
