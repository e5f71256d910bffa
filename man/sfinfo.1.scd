sfinfo(1)

# NAME

sfinfo - say what this machine is, and what it lacks for sfkit

# SYNOPSIS

*sfinfo* [*doctor*] [*--write*] [_option_...]++
*sfinfo* *topology*|*identity* [_option_...]++
*sfinfo* *events* [_word_] [_option_...]++
*sfinfo* *layout* [_name_] [_option_...]++
*sfinfo* *selftest*|*restore*|*allowlist* [_option_...]++
*sfinfo* *capture* [_dir_] [_option_...]

# DESCRIPTION

Run *sudo sfinfo* first on a new machine. Only *doctor --write*, *selftest* and
*restore* write a register. Each command has its own *--help*.

# COMMANDS

*doctor*
	Check every prerequisite of mapping slices and counting snoop-filter
	evictions, and give the cause and the remedy of each that fails. A line is
	_ok_, _MISSING_, _optional_ (absent, but the work can be done without it) or
	_unknown_ (a capture does not tell). With *--write*, also program a counter
	on each slice of one socket, read it back and restore it.

*topology*
	Show each socket's cores, slices, memory channels and CPUs, and each NUMA
	node's physical addresses. What could not be learnt is "-", or null in JSON.

*identity*
	Print the string that stamps every dump and map store. On x86 it is perf's,
	as in GenuineIntel-6-55-4. On IBM Z it is
	_manufacturer_,_type_,_capacity_[,_model_][,_version_,_authorization_].

*events* [_word_]
	List the presets and events that can be counted here, or those that mention
	_word_. *--all* adds those that cannot, with the reason. *--perfmon* _path_
	adds the names in Intel's perfmon JSON.

*layout* [_name_]
	Show a PMU as units, instances and registers under one flat numbering, which
	is also the order of a dump's columns. Without _name_ it is this machine's;
	the names are hsx, bdx, skx, clx, cpx, icx, spr, emr, gnr and cray-x2.
	*--counter* _n_ and *--control* _n_ name a register, *--register* _name_ gives
	its number, and *--all* lists every one.

*selftest*
	Drive known traffic and check that each kind of counter answers as it should.

*restore*
	Put back the registers that a killed run left changed. *--force* discards a
	journal that cannot be put back.

*allowlist*
	Print the lines that msr-safe's allowlist needs.

*capture* [_dir_]
	Save what a bug report needs in the new folder _dir_ (sfkit-capture). It
	holds no host name, serial number or PCI configuration space.

# OPTIONS

*--machine* _spec_
	*host* (the default), or a simulated Xeon such as *sim:skx24*.

*--sysroot* _dir_
	Describe the machine whose /proc and /sys are copied under _dir_.

*--json*
	Print one JSON object, which always has "simulated".

*--access* *auto*|*direct*|*msr-safe*|*perf*
	Use this way to the counters instead of the first that is open.

*--slices* _n_
	Override the number of slices that the hardware reports.

*--wait*, *--force*
	Queue for counters that another sfkit run holds; take those that another
	program holds, and give them back afterwards.

*--guard-dir* _dir_
	The site's folder for locks and the journal, instead of /run/sfkit.

*--help*, *--version*
	Print the help or the version.

# EXIT STATUS

0 done; 1 the work failed; 2 misuse or a bad input file; 3 this machine or these
privileges cannot do it. *doctor* gives 3 if slices cannot be mapped and counted.

# ENVIRONMENT

*HWLOC_XMLFILE*, *HWLOC_CPUID_PATH*, *HWLOC_FSROOT*
	Describe the machine in that dump, as for *lstopo*(1). It is treated as a
	capture unless *HWLOC_THISSYSTEM* is 1.

# NOTES

Under *sudo*(8), a sysroot is read and a capture is written as the calling user.

A write through the msr driver taints the kernel, which logs "Write to
unrecognized MSR" unless /sys/module/msr/parameters/allow_writes is _on_.
*--access perf* does neither.

# SEE ALSO

*sfmap*(1), *sftest*(1), *sfstat*(1), *sfkit*(3)
