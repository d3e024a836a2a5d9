#!/usr/bin/env bash
# Unpacks Debian 13's Samba, with all that it depends on, into .tools/samba. Nothing is installed on the machine itself.
# Samba serves gMSAs from 4.21, which Debian 12 and Ubuntu 24.04 lack.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ ! -x .tools/samba/usr/sbin/samba ]] || exit 0
command -v apt-get >/dev/null || { echo "Samba comes from apt-get: run make test-directory on Debian or Ubuntu." >&2; exit 1; }
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\|/debian/$|p' | sed -n 1p)}
[[ $mirror ]] || { echo "This machine has no Debian mirror. Set DEBIAN_MIRROR to the URL of one." >&2; exit 1; }
echo "Unpacking Samba"
mkdir -p .tools
folder=$(mktemp -d "$PWD/.tools/samba.XXXXXX")
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder"/{lists,archives}/partial "$folder"/{none,root/usr/{bin,sbin,lib,lib64}}
apt=(apt-get -qq -o "Dir::State::lists=$folder/lists" -o "Dir::Cache=$folder" -o APT::Sandbox::User=root -o Debug::NoLocking=true)

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
if [[ ! -f $keyring ]]; then
  "${apt[@]}" update
  (cd "$folder" && "${apt[@]}" download debian-archive-keyring && dpkg-deb --extract debian-archive-keyring*.deb keys)
  keyring=$folder/keys$keyring
fi
echo "deb [signed-by=$keyring] $mirror trixie main" >"$folder/sources.list"
# With an empty status, apt takes no package for installed.
: >"$folder/status"
apt+=(-o "Dir::Etc::sourcelist=$folder/sources.list" -o "Dir::Etc::sourceparts=$folder/none" -o "Dir::State::status=$folder/status")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends samba-ad-dc samba-ad-provision base-passwd iproute2
for package in "$folder"/archives/*.deb; do
  dpkg-deb --extract "$package" "$folder/root"
done
for name in bin sbin lib lib64; do ln -sT "usr/$name" "$folder/root/$name"; done
cp "$folder/root/usr/share/base-passwd/passwd.master" "$folder/root/etc/passwd"
cp "$folder/root/usr/share/base-passwd/group.master" "$folder/root/etc/group"
mkdir -p "$folder"/root/{dev,proc,run,tmp,var}
rm -rf .tools/samba
mv "$folder/root" .tools/samba
