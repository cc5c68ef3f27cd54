#!/usr/bin/env bash
# An MLflow server that keeps runs in PostgreSQL, and serves their files itself:
#
#   export MLFLOW_BACKEND_STORE_URI=postgresql://mlflow@DATABASE_HOST/mlflow
#   export MLFLOW_ARTIFACTS_DESTINATION=/srv/mlflow
#   cluster/mlflow-server.sh --host 0.0.0.0 --allowed-hosts MLFLOW_HOST:5000
#
# The arguments are those of `mlflow server`; with none it listens on 127.0.0.1:5000. Keep the
# database's password in ~/.pgpass or PGPASSWORD: every user can read a command line.
# Browsers may use the server under each name in --allowed-hosts that has no wildcard. For any other
# address, as behind a proxy, give --cors-allowed-origins https://NAME.
set -euo pipefail

refuse() {
  echo "Error: $1" >&2
  exit 2
}

# Left to its defaults, MLflow would quietly keep everything in the working directory.
[[ ${MLFLOW_BACKEND_STORE_URI:-} =~ ^postgresql(\+[a-z0-9]+)?:// ]] ||
  refuse "set MLFLOW_BACKEND_STORE_URI to postgresql://USER@HOST/DATABASE"
[[ -n ${MLFLOW_ARTIFACTS_DESTINATION:-} ]] ||
  refuse "set MLFLOW_ARTIFACTS_DESTINATION to the folder or bucket for the studies' files"
command -v mlflow >/dev/null ||
  refuse "there is no mlflow on PATH. Install Tolman with pip install '.[postgres]'"

# MLflow answers 403 to the searches of its own pages, unless their origin is listed too.
hosts=${MLFLOW_SERVER_ALLOWED_HOSTS:-} origins="" previous=""
for word in "$@"; do
  [[ $previous == --allowed-hosts || $word == --allowed-hosts=* ]] && hosts=${word#--allowed-hosts=}
  previous=$word
done
while IFS=" " read -r -d , host; do
  [[ -z $host || $host == *"*"* ]] || origins+=",http://$host,https://$host"
done <<<"$hosts,"
[[ -z $origins ]] ||
  export MLFLOW_SERVER_CORS_ALLOWED_ORIGINS=${MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:-${origins#,}}

export MLFLOW_DISABLE_TELEMETRY=true
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false # A dozen processes that tracking does not use.
export MLFLOW_WORKERS=${MLFLOW_WORKERS:-2}
exec mlflow server --serve-artifacts "$@"
