#!/bin/sh
# One sftest ensemble on each node of the allocation, with one dump a node.
#
#   sbatch --nodes=64 ensemble.sbatch FOLDER [sftest options]
#   python3 -m sfkit nodes FOLDER
#
# SFTEST is the command to run: "sudo sftest" where the site allows that and msr-safe is absent.
#
#SBATCH --job-name=sfkit
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=15
#SBATCH --no-kill
set -eu

if [ $# -eq 0 ]; then
    echo "usage: sbatch --nodes=N ensemble.sbatch FOLDER [sftest options]" >&2
    exit 2
fi
mkdir -p -- "$1"

# A node that fails must not end the others: it may be the very one that we are looking for.
# Each node names its dump before sudo can drop Slurm's variables, and creates it at once, so that
# an early death shows in the ranking too.
# shellcheck disable=SC2016
exec srun --label --kill-on-bad-exit=0 --wait=0 --cpu-bind=none sh -c '
    dump=$1/$SLURMD_NODENAME-$SLURM_JOB_ID.jsonl
    shift
    touch -- "$dump"
    exec ${SFTEST:-sftest} --trials 100 --tag "node=$SLURMD_NODENAME" --tag "job=$SLURM_JOB_ID" \
        -o "$(printf %s "$dump" | sed s/%/%%/g)" "$@"' sh "$@"
