#!/usr/bin/env bash
# Fails if a field, command or flag of the last release has gone or narrowed, and CHANGELOG.md has no upgrade step for it.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$(hack/last-release.sh)
go build -o bin/ ./cmd/...
go run ./hack/verifyapi "$release" .
