"""Dumps written straight from docs/formats.md, for the reader's tests and benchmark."""

import json


def column(unit="cha", event="EVENT", **members):
    return {"unit": unit, "socket": 0, "box": 0, "event": event, "width": 48, "set": 0,
            "reader": 0} | members


def header(columns, **members):
    readers = max((each["reader"] for each in columns), default=-1) + 1
    return {"format": "sfkit-dump", "format_version": 1, "sfkit": "1.0.0", "kind": "sfstat",
            "simulated": True, "readers": [{"cpu": 0}] * readers, "columns": columns} | members


def line(value):
    return json.dumps(value, separators=(",", ":")) + "\n"


def text(head, samples, end="complete"):
    """A sample is its values, or an object with them. Unless told, they are a second apart."""
    lines = [line(head)]
    for number, sample in enumerate(samples):
        members = dict(sample) if isinstance(sample, dict) else {"values": sample}
        ns = members.pop("ns", (number + 1) * 10**9)
        tail = {"read_ns": members.pop("read_ns", [ns] * len(head["readers"])),
                "values": members.pop("values")}
        if end and number == len(samples) - 1:
            members["end"] = end
        lines.append(line({"sample": number, "ns": ns, "tsc": 2 * ns} | members | tail))
    return "".join(lines)


def ensemble(milliseconds, end="complete", picked=(), flags=None, slices=2, **members):
    """An sftest dump whose trials read 64 MB each, and evict 1,000 lines a CHA a millisecond."""
    columns = [column(event="SF_EVICTION", role="sf_evictions", box=box) for box in range(slices)]
    run = {"kernel": "sum", "threads": 2, "bytes_per_thread": 32000, "passes": 1000,
           "pick": bool(picked)} | members.pop("run", {})
    samples = []
    for index, ms in enumerate(milliseconds):
        trial = {"index": index, "pages": ["0x200000"], "offset": 0, "picked": index in picked,
                 "threads": [[0, 1], [1, round(ms * 1e6)]]}
        samples += [{"opens": True, "values": [7] * slices},
                    {"trial": trial, "flags": (flags or {}).get(index, []),
                     "values": [7 + round(1000 * ms)] * slices}]
    return text(header(columns, kind="sftest", run=run, **members), samples, end)
