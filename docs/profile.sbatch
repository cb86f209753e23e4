#!/bin/bash
#SBATCH --job-name=profile
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --time=00:30:00
set -euo pipefail

profiles=$SLURM_SUBMIT_DIR/profiles-$SLURM_JOB_ID

# Each rank writes <host>/<pid>_results.db.
srun rocprofv3 --runtime-trace --output-format rocpd -d "$profiles" -- ./app

# rocpdconv is this converter's other name. ROCm's module brings a rocpd2otf2 of its own.
status=0
rocpdconv "$profiles" -o 'job-%job%' -f html otf2 --keep-going --report 'job-%job%.json' || status=$?
if [ "$status" = 3 ]; then
    echo "The trace lacks some ranks; see 'skipped' in job-$SLURM_JOB_ID.json" >&2
fi
exit "$status"
