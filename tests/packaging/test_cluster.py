import json
import subprocess
import sys

import published
import pytest
import slurm
from harness import ROOT, need_root, run, tool, wait_until

pytestmark = pytest.mark.once

NODES = ["n1", "n2", "n3", "n4", "n5", "n6"]

# Stands for each node's own hardware. Only n3 has a slice count that suffers evictions, and the
# job on n5 is killed once it has written a few trials.
NODE_SFTEST = """#!/bin/bash
case $SLURMD_NODENAME in
n3) machine=sim:skx24 ;;
*) machine=sim:skx16 ;;
esac
command=({sftest} "$@" --threads 16 --machine "$machine,seed=$((SLURM_NODEID + 1))")
[ "$SLURMD_NODENAME" = n5 ] || exec "${{command[@]}}"
"${{command[@]}}" --trials 10000 &
until [ "$(cat '{folder}'/n5-* | wc -l)" -ge 7 ]; do sleep 0.05; done 2>/dev/null
kill -KILL $! $$
"""


@pytest.fixture(scope="module")
def cluster():
    need_root()
    with slurm.cluster(NODES) as environment:
        yield environment


def test_a_job_leaves_a_dump_a_node_even_if_one_dies(cluster, tmp_path):
    folder = tmp_path / "100% of the dumps"
    wrapper = tmp_path / "node-sftest"
    wrapper.write_text(NODE_SFTEST.format(sftest=tool("sftest"), folder=folder))
    wrapper.chmod(0o755)
    log = tmp_path / "log"
    job = subprocess.run(
        ["sbatch", "--parsable", f"--nodes={len(NODES)}", f"--output={log}",
         ROOT / "packaging/ensemble.sbatch", folder, "--trials", "12"],
        env={**cluster, "SFTEST": str(wrapper)}, check=True, capture_output=True, text=True
    ).stdout.strip()
    wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"], env=cluster),
               "the job")

    assert sorted(path.name for path in folder.iterdir()) == [f"{n}-{job}.jsonl" for n in NODES], \
        log.read_text()
    for node in NODES:
        last = json.loads((folder / f"{node}-{job}.jsonl").read_text().splitlines()[-1])
        assert last.get("end") == (None if node == "n5" else "complete")

    ranking = subprocess.run([sys.executable, "-m", "sfkit", "nodes", "--json", folder],
                             cwd=ROOT / "python", check=True, capture_output=True, text=True)
    nodes = json.loads(ranking.stdout)["nodes"]
    assert sorted(node["node"] for node in nodes) == NODES


def test_all_nodes_can_fill_one_store_at_once(cluster, tmp_path):
    store = tmp_path / "store"
    subprocess.run(
        ["srun", f"--nodes={len(NODES)}", "sh", "-c",
         'exec "$0" --machine "$1,seed=$((SLURM_NODEID / 2 + 1))" --pages 24 --dir "$2"',
         tool("sfmap"), published.spec("SKX_24"), store], env=cluster, check=True, timeout=300)

    truth = published.table("SKX_24")
    assert len(published.stored_maps(store)) == 3 * 24  # the nodes hold the same pages in pairs
    assert published.wrong_lines(store, truth) == 0
    assert run("sfmap", "query", "--dir", store, "0x2345678c0").stdout == "0x2345678c0 7\n"
