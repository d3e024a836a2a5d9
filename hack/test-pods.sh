#!/usr/bin/env bash
# Follows docs/quick-start.md with the managers in real pods. PODSFLAGS has the flags of test/pods.
set -euo pipefail
cd "$(dirname "$0")/.."

if ((EUID != 0)); then
  # shellcheck disable=SC2016
  echo 'make test-pods needs root, for its namespaces and cgroups: make tools build && sudo -E env "PATH=$PATH" make test-pods' >&2
  exit 1
fi

hack/install-pod-tools.sh
# The page's own builds will have no network, and so need their modules now.
go build -o bin/ ./cmd/manager ./cmd/capw
go build -o .tools/pods/bin/ ./test/pods
read -ra flags <<<"${PODSFLAGS:-}"
exec test/pods/isolate.sh .tools/pods/bin/pods "${flags[@]}"
