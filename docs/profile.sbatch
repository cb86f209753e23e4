#!/bin/bash
#SBATCH --job-name=profile
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --time=00:30:00
set -uo pipefail

profiles=$SLURM_SUBMIT_DIR/profiles-$SLURM_JOB_ID

# The profiler keeps its records here until the application ends. Name a disk of the node's own.
export ROCPROF_TMPDIR=${TMPDIR:-/tmp}

# Each rank writes <host>/<pid>_results.db, and its MPI calls to <host>_<pid>.mpilog.
# rocpdconv is this converter's other name. ROCm's module brings a rocpd2otf2 of its own.
srun rocpdconv record -d "$profiles" -- rocprofv3 --runtime-trace --output-format rocpd -d "$profiles" -- ./app
app_status=$?

# A run that failed is the one whose trace is wanted most, so convert whatever the ranks left.
rocpdconv "$profiles" -o 'job-%job%' -f html otf2 --keep-going --salvage --report 'job-%job%.json'
status=$?
if [ "$status" = 3 ]; then
    echo "The trace is incomplete; see 'skipped' and 'salvaged' in job-$SLURM_JOB_ID.json" >&2
fi
exit $((app_status != 0 ? app_status : status))
