#!/usr/bin/env bash
# Builds the images of `make e2e` as archives in the folder $1, with no container engine and no registry.
set -euo pipefail
out=$(realpath "$1")
version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' kueue/__init__.py)
storage=$(mktemp -d)
trap 'rm -rf "$storage"' EXIT
export BUILDAH_ISOLATION=chroot

tool() { buildah --root "$storage/root" --runroot "$storage/run" --storage-driver vfs "$@"; }
save() { rm -f "$out/$1.image" && tool push --quiet "$1" "docker-archive:$out/$1.image:registry.example.com/$1:$2"; }

if [[ ! -f $out/base.tar ]]; then
  mmdebstrap --quiet --variant=essential --include=python3-venv bookworm "$out/base-partial.tar"
  mv "$out/base-partial.tar" "$out/base.tar"
fi

# One image is the Dockerfile's base, every Pod's sandbox, and the container of the test's Jobs.
container=$(tool from scratch)
tool add --quiet "$container" "$out/base.tar" /
tool config --entrypoint '["sleep", "infinity"]' --env PATH=/usr/bin:/bin "$container"
tool commit --quiet --rm "$container" base
save base 1

# pip trusts what this machine trusts, for the length of the build.
trusted=/etc/ssl/certs/ca-certificates.crt
tool build --build-arg BASE=localhost/base --volume "$trusted:$trusted:ro" --tag kueue-py .
save kueue-py "$version"
