#!/bin/sh
# Installs HEAD in both ways that users can, and uses each binary with the checkout gone.
# INSTALL_FLAGS=--debug makes it quicker.
set -eu
repository=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
flags="--target-dir $repository/target/install-check ${INSTALL_FLAGS:-}"

git clone --quiet "$repository" "$work/checkout"
cd "$work"
cargo install $flags --locked --git "file://$work/checkout" --root from-git evidence-cli

# A registry folder that holds our packages beside their dependencies.
cd checkout
cargo package --workspace --no-verify --locked --quiet --target-dir "$work/packaged"
cargo vendor --locked --quiet "$work/registry" >/dev/null
cd ..
for package in packaged/package/*.crate; do
  tar -xzf "$package" -C registry
  echo '{"files": {}}' >"registry/$(basename "$package" .crate)/.cargo-checksum.json"
done
rm -rf checkout packaged
cargo install $flags --offline --root from-packages evidence-cli \
  --config 'source.crates-io.replace-with="folder"' --config "source.folder.directory='$work/registry'"
rm -rf registry

for install in from-git from-packages; do
  evidence="$work/$install/bin/evidence"
  mkdir "$work/$install/empty" && cd "$work/$install/empty"
  "$evidence" run --runs 2 --set n=100 --set page=5 --set sessions=3 >/dev/null
  for kind in command python node rust; do
    "$evidence" init "$kind" --with "$kind" >/dev/null
  done
  "$evidence" check >/dev/null
  echo "$install: every built-in lane and every kind of init works"
done
