"""Runs sfmap on a store, and edits the store's files as docs/sfmap.md describes them."""

import json
import zlib
from pathlib import Path

import numpy as np
import published
from harness import run, run_json

GIB = 1 << 30


def build(spec, store, pages, *options, **keywords):
    return run_json("sfmap", "--machine", spec, "--dir", store, "--pages", pages, *options,
                    **keywords)


def sfmap(command, spec, store, *options, **keywords):
    return run_json("sfmap", command, "--machine", spec, "--dir", store, *options, **keywords)


def query(addresses, *options):
    """The slice of each address, with -1 for '?'."""
    lines = run("sfmap", "query", *options, "-",
                input="".join(f"{int(address):#x}\n" for address in addresses)).stdout.split()
    assert lines[::2] == [f"{int(address):#x}" for address in addresses]
    return np.array([-1 if word == "?" else int(word) for word in lines[1::2]])


def addresses(count, start=0, end=192 * GIB):
    return np.random.default_rng(count).integers(start, end, size=count, dtype=np.uint64)


def renumbered(table):
    """Another machine with the same identity."""
    return published.Table((table.base + 1) % (table.base.max() + 1), table.masks, table.lowest,
                           table.highest)


def spec_of(table, folder, name, *keys):
    return ",".join([f"sim:skx{table.base.max() + 1}", f"hash={table.write(folder, name)}", *keys])


def folder_of(store):
    (identity,) = Path(store).glob("*/identity.json")
    return identity.parent


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit_sealed(path, **changes):
    content = {**json.loads(path.read_text()), **changes}
    del content["seal"]
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps({**content, "seal": hex(zlib.crc32(text.encode()))}, indent=1))


def record_of(path):
    return path.with_name(path.name.replace("PADDR", "record")).with_suffix(".json")


def alter_one_line(path, line=12345):
    content = bytearray(path.read_bytes())
    content[line] = (content[line] + 1) % (max(content) + 1)
    path.write_bytes(content)


def forge_one_line(path):
    """Alters a map and makes its checksum agree."""
    alter_one_line(path)
    edit_sealed(record_of(path), crc32=hex(zlib.crc32(path.read_bytes())))
