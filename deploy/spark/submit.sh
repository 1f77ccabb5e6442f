#!/bin/sh
# Runs a cutline command on a cluster: SPARK_MASTER=yarn submit.sh run --config cutline.toml
# The driver stays on this machine, beside the store. Executors need neither Python nor Cutline.
set -eu
export PYSPARK_PYTHON="${CUTLINE_PYTHON:-/opt/cutline/bin/python}"
exec spark-submit \
    --master "${SPARK_MASTER:?Set SPARK_MASTER, such as yarn or spark://host:7077}" \
    --deploy-mode client \
    --driver-memory 2g \
    --executor-memory "${EXECUTOR_MEMORY:-8g}" \
    "$(dirname "$0")/job.py" "$@"
