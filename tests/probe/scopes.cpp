// Probes in C++: templates, lambdas, exceptions and static objects.
#include <stdexcept>
#include <string>

#include "sfkit.h"

namespace
{

// Made before the first probe, and so destroyed after whatever that registers.
struct Late {
    ~Late()
    {
        SF_PROBE("after main");
    }
} late;

struct Early {
    Early()
    {
        SF_PROBE("before main");
    }
} early;

template <typename T> T twice(T value)
{
    SF_PROBE("template");
    return value + value;
}

// One site sees two literals once this is inlined.
inline void named(const char *name)
{
    SF_PROBE(name);
}

void fail()
{
    SF_PROBE("thrower");
    throw std::runtime_error("expected");
}

} // namespace

int main()
{
    named("first");
    named("second");
    const std::string name = twice(std::string("ab"));
    [&] { SF_PROBE(name.c_str()); }();
    try {
        fail();
    } catch (const std::runtime_error &) {
        SF_PROBE_BEGIN("handler");
        SF_PROBE_END("handler");
    }
    return twice(0);
}
