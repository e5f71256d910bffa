"""A real Slurm of several nodes, all on loopback, that lasts as long as a `with` block."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={home}/munge.socket
SlurmUser=root
StateSaveLocation={home}
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                     for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextlib.contextmanager
def cluster(nodes):
    """Gives the environment in which sbatch and its kin reach it."""
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {**os.environ, "SLURM_CONF": str(home / "slurm.conf")}

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(daemon.terminate)

        def idle_nodes():
            return subprocess.run(["sinfo", "--noheader", "--Node", "--states=idle", "--format=%N"],
                                  env=environment, capture_output=True, text=True).stdout.split()

        host = socket.gethostname().split(".")[0]
        port, *node_ports = free_ports(1 + len(nodes))
        (home / "slurm.conf").write_text(
            CONFIGURATION.format(host=host, port=port, home=home) +
            "".join(f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={node_port}\n"
                    for node, node_port in zip(nodes, node_ports)))
        subprocess.run(["mungekey", "--create", f"--keyfile={home}/munge.key"], check=True)
        start("munged", "--foreground", "--force", f"--key-file={home}/munge.key",
              f"--socket={home}/munge.socket", f"--pid-file={home}/munge.pid",
              f"--seed-file={home}/munge.seed")
        wait_until((home / "munge.socket").exists, "munged")
        start("slurmctld", "-D", "-i")
        for node in nodes:
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: len(idle_nodes()) == len(nodes), "the nodes")
        yield environment
