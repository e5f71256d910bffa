sftest(1)

# NAME

sftest - measure, explain and avoid snoop-filter evictions

# SYNOPSIS

*sftest* [*measure*] [_option_...]

*sftest explain* [_option_...] _dump_

*sftest run* [*--pick*] [_option_...] *--* _command_ [_argument_...]

# DESCRIPTION

One pinned thread on each core of a socket sums its own part of an array, over
and over. Each part fits its L2, so it should never miss. With some physical
pages it does: they overfill sets of the snoop filter, which evicts live lines
from the L2s. *sftest* runs that experiment on many draws of pages and reports
the spread of time, evictions and L2 misses.

Every size comes from the machine. Without an uncore, or without the right to
use it, *sftest* reports time and bandwidth and says what it could not count.

*sftest explain* reads a dump of *sftest*, or of *sfstat --repeat --pages*, and
says whether the snoop filter made the slow runs slow. With maps from
*sfmap*(1) it also predicts the overfull sets and the pages that collide.

*sftest run* runs an unmodified program on a pool of pages, which *--pick*
chooses so that they do not conflict.

# OPTIONS

*-n*, *--trials* _N_
	Trials, each on other pages. Default 10, at most 100000.

*--pick*
	Measure each draw, pick pages that do not conflict, and measure again.

*-v*, *--verbose*
	Show every thread, CHA and memory channel of every trial.

*-o*, *--output* _dump_
	Write every trial's pages and raw counts. *%h* is the host and *%j* the
	batch job. *--overwrite* replaces a file that has data, and *--tag*
	_key_=_value_ adds to its header.

*--machine* _spec_
	*host*, or a simulated Xeon such as *sim:skx24*.

*--json*
	Print one JSON object.

*--help*, *--version*
	Print the command's options, or the version.

## The workload

*--threads* _N_, *--places* _places_, *--bind* _policy_
	As *OMP_NUM_THREADS*, *OMP_PLACES* and *OMP_PROC_BIND*, which *sudo*(8)
	drops. The default is one thread on each core of one socket.

*-C*, *--cpus* _list_
	One CPU for each thread, all on one socket.

*--socket* _N_
	The default is the one with the most CPUs in the cpuset.

*--bytes* _size_
	For each thread. The default is 95% of its share of an L2.

*--passes* _N_
	Over the array in one trial. Default 1000.

*--kernel* *sum*|*reduction*|*write*
	A hand-vectorised sum, a plain OpenMP reduction, or an update in place.

*--page-size* *4K*|*2M*|*1G*|*thp*
	The default is *2M*, or *thp* if too few are reserved; a note then says
	how to reserve them. A size that you name is never replaced.

*--pool-factor* _N_, *--pool* _size_
	The pool that trials draw on, as a multiple of a trial's pages or as a
	size. The default is up to 16 times and 4 GiB; with *--pick*, 4 times.
	If pages are short it is smaller, but *--pool* must be had in full.

*--offsets*, *--offset-step* _size_
	Sweep the array's start through a 1 GiB page, by default in steps of 2M.

*--dir* _dir_
	The map store, which is only read.

## The counters

*-c*, *--events* _events_
	*default*, *mesh*, *none*, or a list as for *sfstat*(1). *--perfmon* _path_
	adds the names in Intel's JSON.

*--access* *auto*|*direct*|*msr-safe*|*perf*
	The way to the counters.

*--wait*, *--force*
	Queue for counters that another sfkit run holds; take those of another
	program.

*--slices* _N_, *--guard-dir* _dir_
	Override the slice count; name the site's folder for locks and the journal.

*--profile*
	Print where *sftest*'s own time went.

## explain

*--dir* _dir_, *--hash* _table_
	Take the slices from this map store, or from a published table pair.

*--trial* _N_
	Look into this trial, not the one with the most evictions.

*-v*, *--verbose*
	Look into every trial, and cut no list short.

*--sets* _N_, *--ways* _N_
	The geometry of each slice's filter in the model.

## run

*--pick*
	Choose the pool's pages so that they do not conflict.

*--pool* _size_
	Room for all of the command's large allocations at once.

*--min-bytes* _size_
	The smallest request to place. The default is a quarter of a page, and at
	least 128K.

The options for threads, *--bytes*, *--page-size*, *--pool-factor*, *--dir* and
*--access* apply too. The command runs as the user who called *sudo*(8), and
once it has started its exit status is *sftest*'s.

# ENVIRONMENT

*OMP_NUM_THREADS*, *OMP_PLACES*, *OMP_PROC_BIND* and *SFKIT_DIR* apply where
their options are not given.

# EXIT STATUS

*0*
	Done.

*1*
	A trial failed, or a signal stopped the run. Finished trials are reported.

*2*
	Misuse, or a bad input file.

*3*
	This machine or these privileges cannot do it.

# EXAMPLES

```
sudo sfmap
sudo sftest --trials 100 -o trials.jsonl
sftest explain trials.jsonl
sudo sftest --trials 100 --pick
```

# SEE ALSO

*sfinfo*(1), *sfmap*(1), *sfstat*(1), *sfkit*(3)
