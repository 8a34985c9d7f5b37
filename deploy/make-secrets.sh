#!/bin/sh
# Writes new random secrets to FILE, which only you can read: for the chart's Secret or, with --compose, for the stack.
set -eu
names='SEAL_KEYS PSEUDONYM_KEYS CREDENTIAL_KEYS ADMIN_TOKEN'
for service in INGEST SANITIZE NORMALIZE EXPORT CONSOLE; do names="$names ${service}_DATABASE_PASSWORD"; done
names=$(for name in $names; do echo "FLEETMETER_$name"; done)
if [ "${1-}" = --compose ]; then
  names="$names POSTGRES_PASSWORD POSTGRES_OWNER_PASSWORD GRAFANA_PASSWORD GRAFANA_SECRET_KEY"
  shift
fi
file=${1:?usage: make-secrets.sh [--compose] FILE}
if [ -e "$file" ]; then
  echo "$file exists, and what its keys have sealed would be lost with them" >&2
  exit 1
fi
umask 077
for name in $names; do
  echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"
