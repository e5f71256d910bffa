/* The same bytes as an MCFG table and as /proc/iomem. Any answer must be the function's own page.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "pci/ecam.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sf_pci_address function = { .bus = 0x3a, .device = 0x0a, .function = 2 };
    char *text = strndup((const char *)data, size);
    uint64_t physical;
    if (sf_ecam_from_mcfg(data, size, function, &physical) ||
        sf_ecam_from_iomem(text, function, &physical))
        assert((physical & 0xfffff) == 0x52000);
    free(text);
    return 0;
}
