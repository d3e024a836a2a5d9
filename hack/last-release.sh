#!/usr/bin/env bash
# Unpacks and builds the last release of test/released/releases.txt, and prints its folder. The programs are in bin there.
set -euo pipefail
cd "$(dirname "$0")/.."

read -r name commit < <(tail -n 1 test/released/releases.txt)
folder=$PWD/.tools/releases/$commit/$name
if [[ ! -d $folder ]]; then
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "This checkout lacks commit $commit, which is release $name. Use a full clone, or run git fetch --unshallow." >&2
    exit 1
  fi
  echo "Building release $name" >&2
  rm -rf "$folder.partial"
  mkdir -p "$folder.partial"
  git archive "$commit" | tar -x -C "$folder.partial"
  go build -C "$folder.partial" -buildvcs=false -ldflags -s -o bin/ ./cmd/...
  mv "$folder.partial" "$folder"
fi
echo "$folder"
