#!/usr/bin/env bash
# scripts/env.sh on a machine without conda: it downloads micromamba, here from a local file, or says how to get it.
set -euo pipefail
scripts=$(cd "$(dirname "$0")/../scripts" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect() { "${@:2}" || { echo "failed: $1" >&2 && exit 1; }; }

mkdir "$work/path"
for tool in bash curl dirname uname mkdir rm mv chmod sed cut sha256sum touch flock; do
  if found=$(command -v "$tool"); then ln -s "$found" "$work/path/"; fi
done
[ -e "$work/path/curl" ] || { echo "curl is needed to fetch a file: URL" >&2 && exit 1; }

# A stand-in that notes its arguments and makes the folder that it is asked for.
cat >"$work/micromamba" <<EOF
#!$(command -v bash)
echo "\$*" >>"$work/calls"
mkdir -p "\$5"
EOF

enter() {
  PATH=$work/path XDG_CACHE_HOME=$work/$1 XHS_MICROMAMBA_URL=file://$work/$2 \
    bash -c "source '$scripts/env.sh' && enter_environment" >"$work/out" 2>"$work/err"
}

expect "a failed download is an error" eval '! enter lost absent'
expect "it says how to get micromamba" grep -q 'install it (https://' "$work/err"

expect "the download works" enter fresh micromamba
expect "micromamba lands in the cache" test -x "$work/fresh/xhsc/bin/micromamba"
expect "only conda-forge is used" grep -q -- '--override-channels --channel conda-forge cxx-compiler' "$work/calls"
expect "standard output stays empty" test ! -s "$work/out"
expect "a second run works" enter fresh absent
expect "and adds nothing to the toolchain, the assets and the YAML library" test "$(wc -l <"$work/calls")" = 3

install -m 755 "$work/micromamba" "$work/path/mamba"
expect "an installer on PATH is used" enter other absent
expect "and nothing is downloaded" test ! -e "$work/other/xhsc/bin"
