sfkit(3)

# NAME

sfkit - L3 slices of addresses, conflict-free buffers and named probes

# SYNOPSIS

```
#include <sfkit.h>

enum sf_status sf_slices_open(const char *dir, const char *machine,
        struct sf_slices **out, struct sf_error *err);
enum sf_status sf_slices_open_table(const char *path,
        struct sf_slices **out, struct sf_error *err);
void sf_slices_close(struct sf_slices *slices);
unsigned sf_slices_count(const struct sf_slices *slices);
int sf_slices_simulated(const struct sf_slices *slices);
uint8_t sf_slice_of(const struct sf_slices *slices, uint64_t physical);
void sf_slices_of(const struct sf_slices *slices,
        const uint64_t *physical, size_t count, uint8_t *out);
enum sf_status sf_slice_of_pointer(const struct sf_slices *slices,
        const void *pointer, uint8_t *slice, struct sf_error *err);
enum sf_status sf_lines_in_slice(const struct sf_slices *slices,
        void *buffer, size_t bytes, unsigned slice, void **lines,
        size_t capacity, size_t *found, struct sf_error *err);

enum sf_status sf_buffer_pick(size_t bytes,
        const struct sf_buffer_options *options, struct sf_buffer **out,
        struct sf_buffer_report *report, struct sf_error *err);
void *sf_buffer_data(const struct sf_buffer *buffer);
void sf_buffer_free(struct sf_buffer *buffer);

SF_PROBE_BEGIN(name);  SF_PROBE_END(name);  SF_PROBE(name);
enum sf_status sf_probe_read(const char *name, enum sf_probe_window window,
        struct sf_probe_figures *out, struct sf_error *err);
enum sf_status sf_probe_report(FILE *out, enum sf_probe_format format,
        enum sf_probe_window window, struct sf_error *err);
enum sf_status sf_probe_dump(const char *path, struct sf_error *err);
```

Compile and link with *pkg-config --cflags --libs sfkit*.

# DESCRIPTION

## Slices

*sf_slices_open*() opens what *sfmap*(1) stored in _dir_, or for NULL in the
default store. _machine_ is a SPEC such as "host"; NULL takes the only machine
in the store, or this one if there are several. *sf_slices_open_table*() opens a
published table pair by its BaseSequence file.

*sf_slice_of*() and *sf_slices_of*() give the slices of physical addresses, or
*SF_SLICE_UNKNOWN* where the data does not determine them. They need no
privilege, and may run on several threads at once.

*sf_slice_of_pointer*() and *sf_lines_in_slice*() take the caller's own memory,
which must be resident. They need *CAP_SYS_ADMIN*, and maps of this machine. The
second stores up to _capacity_ lines of _slice_, and counts them all in _found_.

## Buffers

*sf_buffer_pick*() gives zeroed, virtually contiguous memory whose pages do not
conflict in the L2 or the snoop filter. _options_ and _report_ may be NULL. Zero
is the default for each option: _page_size_ (2 MiB), _threads_ that will each
work on an equal part (1), their _cpus_ (one a core of one socket),
_pool_factor_ (4 pages tried for each kept) and the map store _dir_. The report
has the bandwidth and the eviction rate before and after, and the time taken.

## Probes

*SF_PROBE_BEGIN*() and *SF_PROBE_END*() bracket a named region. *SF_PROBE*()
times the rest of the enclosing block. They nest, recurse and work from any
thread, but not from a signal handler. A mismatched end is reported and changes
nothing else. A forked child starts from zero. With *SFKIT_NO_PROBES* defined,
they compile to nothing.

*sf_probe_read*() gives one probe's _calls_; its _total_, _self_, _best_, _mean_
and _worst_ seconds; _calls_per_s_; and its _share_ of the _elapsed_ time.
*sf_probe_report*() writes every probe as *SF_PROBE_TABLE* or *SF_PROBE_JSON*.
*sf_probe_dump*() writes a dump for the Python reader, and refuses a file that
has data in it. Any thread may call them at any time.

A _window_ is *SF_SINCE_START*, *SF_LAST_1S*, *SF_LAST_5S*, *SF_LAST_30S*,
*SF_LAST_1MIN*, *SF_LAST_5MIN*, *SF_LAST_30MIN*, *SF_LAST_1H*, *SF_LAST_5H* or
*SF_LAST_24H*; a report also takes *SF_EVERY_WINDOW*. Each reaches back up to a
tenth further than its name says.

# RETURN VALUE

*SF_OK*, or one of the following. _err_, unless it is NULL, then has the _status_
and a _message_ with the cause and, where one is known, the remedy.

*SF_INVALID*
	A bad argument or a bad input file.

*SF_UNAVAILABLE*, *SF_DENIED*, *SF_BUSY*
	This machine, these privileges or another program's hold on the counters
	do not allow it.

*SF_IO*, *SF_NO_MEMORY*
	A file, a register or an allocation failed.

*SF_DISTURBED*, *SF_INCONCLUSIVE*
	The measurement was spoiled, or could not tell.

*SF_MISMATCH*
	Stored data disagrees with its checksum or with the machine.

*SF_INTERRUPTED*
	A signal asked for the work to stop.

# ENVIRONMENT

*SFKIT_DIR*
	The default map store.

*SFKIT_PROBE_TABLE*, *SFKIT_PROBE_JSON*
	A file to which the probes' report is appended at exit, or - for stderr.

*SFKIT_PROBE_DUMP*
	A dump to write at exit; %h is the host and %j the batch job. A forked
	child, or a process that finds the name taken, adds its process id.

*SFKIT_PROBE_EVENTS*
	Events, as for *sfstat*(1), to count in every region through perf_event.
	Those of CHAs and memory controllers are socket-wide.

*SFKIT_PROBE_CLOCK*
	If "monotonic", the TSC is not used even where it is invariant.

*SFKIT_PROBE_MACHINE*
	The SPEC of a simulated machine from which to take the events.

# SEE ALSO

*sfmap*(1), *sftest*(1), *sfstat*(1), *sfinfo*(1)
