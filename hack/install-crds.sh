#!/usr/bin/env bash
# Puts the CRDs of CAPA, CAPZ and CAPV that the tests use into .tools/crds, from their Go modules.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf .tools/crds
mkdir -p .tools/crds

# crds MODULE@VERSION FOLDER NAME...
crds() {
  local source name
  go mod download -C / "$1"
  source=$(go list -C / -m -f '{{.Dir}}' "$1")
  for name in "${@:3}"; do
    cp --no-preserve=mode "$source/$2"/*.cluster.x-k8s.io_"$name".yaml .tools/crds
  done
}

crds sigs.k8s.io/cluster-api-provider-aws/v2@v2.13.0 config/crd/bases aws{cluster,machine}{s,templates} awsmanaged{clusters,controlplanes}
crds sigs.k8s.io/cluster-api-provider-azure@v1.26.0 config/crd/bases azure{cluster,machine}{s,templates} azureclusteridentities
crds sigs.k8s.io/cluster-api-provider-vsphere@v1.16.1 config/default/crd/bases vsphere{cluster,machine}{s,templates}
