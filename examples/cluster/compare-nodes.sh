#!/bin/bash
# Take a snapshot on each node of a job, and say how the odd nodes differ. Arguments go to `mkldoctor snapshot`.
#
#   sbatch --nodes=64 compare-nodes.sh --python /shared/env
#
# Submit it from a shared folder. Outside Slurm it uses Open MPI's mpirun.

#SBATCH --job-name=mkldoctor
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=5

# Load the job's modules and set its variables here: a snapshot records those that it is started with.

mkldoctor=${MKLDOCTOR:-mkldoctor} # or the path of mkldoctor.pyz
folder=$PWD/snapshots-${SLURM_JOB_ID:-${PBS_JOBID:-$$}}
mkdir -p "$folder" || exit 3

# Unbound, since a snapshot counts the CPUs that it may use.
if [ -n "$SLURM_JOB_ID" ]; then
  on_each_node=(srun --ntasks-per-node=1 --cpu-bind=none)
else
  on_each_node=(mpirun --map-by ppr:1:node --bind-to none)
fi

# A node that cannot take its snapshot leaves an empty file, so that diff names it and the other nodes go on.
"${on_each_node[@]}" sh -c '"$@" -o "$0/%h.json" || : > "$0/$(uname -n).json"' "$folder" "$mkldoctor" snapshot "$@"
launched=$?

"$mkldoctor" diff "$folder" && exit $((launched ? 3 : 0))
