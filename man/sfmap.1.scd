sfmap(1)

# NAME

sfmap - find the L3 slice of every cache line of an Intel Xeon

# SYNOPSIS

*sfmap* [*build*] [_OPTION_]...++
*sfmap* *solve*|*verify*|*show* [_OPTION_]...++
*sfmap query* [*--dir* _DIR_ | *--hash* _TABLE_] _ADDRESS_...++
*sfmap import* _PATH_ [_OPTION_]...++
*sfmap export* *--to* _OUT_ [_OPTION_]...

# DESCRIPTION

*sfmap* loads and flushes lines of huge pages while it watches each slice's
lookup counter. It keeps what it finds in a store, by machine identity and NUMA
node. A page that it cannot tell gets no map.

A map is a file _PADDR\_0x%012x.map_ of 32,768 bytes: the slice of each line of
the 2 MiB page at that physical address. A hash is proven for the addresses that
its checked pages span over GF(2), within the memory of their own node.

# COMMANDS

*build*
	Stores a map for each page, and prints lines per slice. Stored maps are
	reused once a quick check shows that the store fits the machine.

*solve*
	Finds each node's hash and stores only that. Names the address bits that
	remain unknown, if any.

*verify*
	Measures the stored pages that it can get hold of, checks the others against
	their checksums and the hash, and sets aside what is wrong.

*query* _ADDRESS_...
	Prints each address and its slice, or *?* where the data does not determine
	it. Addresses are hexadecimal, and *-* reads them from stdin.

*show*
	Prints lines per slice, balance and the solved masks.

*import* _PATH_
	Checks a table pair, or a folder of maps, against the machine, and keeps
	what is right. *query --hash* reads a table without that check.

*export*
	Writes the solved hash as a table pair, and prints where it is proven.

*query*, *show* and *export* need no privilege and no Xeon.

# OPTIONS

*--dir* _DIR_
	The store. See *FILES*.

*--pages* _N_
	For *build*, the 2 MiB pages to map, shared among the nodes; by default 256
	on each. For the other commands, the most to hold at once on a node.

*--page-size* *2M*|*1G*|*thp*
	By default 2M, or transparent huge pages if too few are reserved. A 1 GiB
	page counts as 512 pages.

*--socket* _ID_, *--node* _ID_
	Only this socket or NUMA node.

*--exhaustive*
	Use the classic method, one line at a time: about 6 s a page.

*--hash* _TABLE_
	For *query*, either file of a table pair, with the other beside it.

*--to* _OUT_
	For *export*, a folder or the path of a BaseSequence file.

*--machine* _SPEC_
	*host*, or a simulated Xeon such as *sim:skx24*.

*--access* *auto*|*direct*|*msr-safe*|*perf*
	How to reach the counters.

*--wait*, *--force*
	Queue for counters that another sfkit run holds, or take those that another
	program holds and give them back afterwards.

*--slices* _N_
	Override the number of slices that the hardware reports.

*--guard-dir* _DIR_
	The folder for locks and the restore journal, instead of _/run/sfkit_.

*--json*
	Print the results as one JSON object.

*--profile*
	Print where the tool's own time went.

*--help*, *--version*
	Print the command's options, or the version.

# EXIT STATUS

0 when done; 1 if the work failed, a page was refused or something stored or
imported is wrong; 2 for misuse or a bad input; 3 if this machine or these
privileges cannot do it.

# FILES

Without *--dir* the store is *$SFKIT_DIR*, else _maps/_ of a writable checkout,
else _/var/lib/sfkit_ for root and _$XDG\_STATE\_HOME/sfkit_ for others. Under
*sudo*(8), all but _/var/lib/sfkit_ are read and written as the caller. Many
hosts may write one store at once.

# EXAMPLES

```
sudo sfmap solve
sfmap query 0x2345678c0
sfmap --machine sim:skx24 --pages 64 --dir maps
```

# SEE ALSO

*sftest*(1), *sfstat*(1), *sfinfo*(1), *sfkit*(3)
