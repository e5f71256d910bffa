sfstat(1)

# NAME

sfstat - sample core, CHA, memory and energy counters

# SYNOPSIS

*sfstat* [*-c* _events_]... [_option_...] [_interval_ [_count_]]++
*sfstat* [*-c* _events_]... [_option_...] [_interval_] *--* _command_ [_argument_...]

# DESCRIPTION

*sfstat* prints what was counted in each _interval_ (5 seconds; 0.25 and 10ms
work), _count_ times or until it is interrupted, and then the totals. With a
_command_ it counts while that runs. On a machine that is not a known Xeon it
counts what perf_event has.

A row has the time, the CPU or box, _tick_ or _total_, the counts and the figures
that follow from them. What was not counted is "-". A row whose counters were
disturbed says so after a "#", and the exit status is 1. Every register is put
back at the end.

# EVENTS

_events_ is a list separated by commas, or *@*_file_. It may have:

- presets: *ipc*, *memory*, *evictions*, *power*, *software*, *lookups*,
  *default* and *mesh*;
- names such as SF_EVICTION or page-faults, with *:u* or *:k* for one mode;
- raw fields, as in cha/event=0x34,umask=3/, and perf's forms, as in msr/tsc/;
- cpustat's *pic*_N_*=*_event_, *sys* and *nouser*. Such a set counts user mode
  only, unless it has *sys*.

The default is ipc,evictions,memory,power, or software where there is none of
those.

# OPTIONS

*-c*, *--events* _events_
	Count this set. Several sets take turns, one an interval; the totals give
	each one's time running and are not scaled.

*-h*, *--list*
	List the presets and events that this machine has.

*-C*, *--cpus* _list_
	Count on these CPUs and their sockets, not on the whole cpuset.

*-p* _period_
	Go through the sets once a _period_ and rest for what is left of it. _count_
	then counts rounds.

*-s*
	While a kernel-only set is counting, spin a user thread of idle priority on
	each CPU, so that the idle loop does not count as kernel work.

*--perfmon* _path_
	Also take names from Intel's perfmon JSON: a checkout, a folder or a file.

## With a command

Core and software events follow the command and its children; the others count
whole sockets. Under *sudo*(8) it runs as the calling user. Signals are passed on.

*-a*, *--all-cpus*
	Count the CPUs instead, as *-C* also does.

*--repeat* _n_
	Run it _n_ times, and print each run.

*--pages*
	Record in the dump the 2 MiB physical pages that each run held, for
	*sftest explain*.

## Output

*--per-socket*, *--per-cpu*
	Print sums by socket; give totals for each CPU and box.

*--csv*, *--json*
	Print one row for each count; print one object for each sample.

*--results* _file_
	Print there instead of on standard output.

*-o*, *--output* _dump_
	Also write the raw values there. %h is the host and %j the batch job.

*--overwrite*
	Replace a _dump_ or _file_ that has data.

*--tag* _key_=_value_
	Record this in the dump.

*-n*, *-t*
	Leave out the titles; add a column of TSC cycles.

*-T* *u*|*d*
	Stamp each sample with the Unix time or the date.

*-D*, *--profile*
	Say what is programmed where; say where sfstat's own time went.

## The machine

*--machine* _spec_
	*host* (the default), or a simulated Xeon such as *sim:skx24*.

*--access*, *--wait*, *--force*, *--slices*, *--guard-dir*
	As in *sfinfo*(1).

*--help*, *--version*
	Print the help or the version.

# EXIT STATUS

0 done, which for a run without _count_ includes SIGINT and SIGTERM; 1 the work
failed, or some counts cannot be trusted; 2 misuse or a bad input file; 3 this
machine or these privileges cannot do it. A _command_'s first status other than 0
takes their place: 128 plus the signal if one killed it, 126 or 127 if it could
not be run.

# EXAMPLES

```
sfstat -c memory,power --per-socket 1
sfstat -c pic0=branches,pic1=branch-misses,nouser,sys -s 1 10
sfstat --repeat 20 --pages -o runs.jsonl -- ./solver
```

# SEE ALSO

*sfinfo*(1), *sftest*(1), *sfmap*(1), *perf-stat*(1)
