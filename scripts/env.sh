# shellcheck shell=bash
# Sourced by the other scripts: creates the toolchain environment on first use, enters it, and offers `build`.
# Everything it prints goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/xhsc

say() { printf 'xhsc: %s\n' "$*" >&2; }

digest() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -c1-12; }

# Prints the path of a conda-compatible installer, downloading micromamba if there is none.
find_installer() {
  local name platform url
  for name in micromamba mamba conda; do
    command -v "$name" && return
  done
  if [ ! -x "$cache/bin/micromamba" ]; then
    platform=linux-$(uname -m)
    url=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-${platform/x86_/}
    url=${XHS_MICROMAMBA_URL:-$url}
    mkdir -p "$cache/bin"
    say "downloading micromamba from $url"
    if ! curl -fsSL "$url" -o "$cache/bin/micromamba.$$" 2>/dev/null &&
      ! wget -q "$url" -O "$cache/bin/micromamba.$$" 2>/dev/null; then
      rm -f "$cache/bin/micromamba.$$"
      say "could not download micromamba: install it (https://mamba.readthedocs.io) or conda on PATH, then run this again"
      return 1
    fi
    chmod +x "$cache/bin/micromamba.$$"
    mv "$cache/bin/micromamba.$$" "$cache/bin/micromamba"
  fi
  printf '%s\n' "$cache/bin/micromamba"
}

# Runs a command while holding a lock, so that two clones or two terminals do not install or build over each other.
locked() {
  local file=$1
  shift
  if command -v flock >/dev/null; then (flock 9 && "$@") 9>"$file"; else "$@"; fi
}

# create_environment PREFIX LIST [FLAG...]
create_environment() {
  local installer packages=()
  [ -e "$1/.complete" ] && return
  installer=$(find_installer) || return
  say "installing the packages of ${2#"$root"/} in $1 (once)"
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$2")
  rm -rf "$1" # what an interrupted installation left
  "$installer" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:3}" "${packages[@]}" >&2 &&
    touch "$1/.complete"
}

# environment NAME LIST [FLAG...]: prints the folder that holds the packages of scripts/LIST, installing them if need be.
environment() {
  local folder
  folder=$cache/$1-$(digest "$root/scripts/$2")
  mkdir -p "$cache"
  [ -e "$folder/.complete" ] || locked "$cache/install.lock" create_environment "$folder" "$root/scripts/$2" "${@:3}" || return
  printf '%s\n' "$folder"
}

enter_environment() {
  prefix=$(environment env environment.yml) || return
  XHS_ASSETS=$(environment assets assets.yml --no-deps) || return
  XHS_YAML=$(environment yaml yaml.yml --no-deps) || return
  export XHS_ASSETS XHS_YAML
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH JAVA_HOME=$prefix/lib/jvm CC=$prefix/bin/gcc CXX=$prefix/bin/g++
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

# With XHS_SANITIZE set, Clang builds with those sanitizers in a folder of their own.
tree=$root/build${XHS_SANITIZE:+/sanitize-${XHS_SANITIZE%%,*}}

configure_and_build() {
  local stamp=$tree/.environment settings="$prefix $root${XHS_SANITIZE:+ $XHS_SANITIZE}" options=()
  [ -z "${XHS_SANITIZE:-}" ] || options=("-DXHS_SANITIZE=$XHS_SANITIZE" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
    "-DCMAKE_BUILD_RPATH=$prefix/lib")
  if [ "$(cat "$stamp" 2>/dev/null)" != "$settings" ]; then
    say "configuring and building; the first build takes a few minutes"
    cmake --fresh -S "$root" -B "$tree" "${options[@]}" -G Ninja --log-level=WARNING >&2 || return
    printf '%s\n' "$settings" >"$stamp"
  fi
  cmake --build "$tree" --parallel "$(nproc)" --target "$@" | sed -u '/^ninja: no work to do/d' >&2
  return "${PIPESTATUS[0]}"
}

# build TARGET...
build() {
  mkdir -p "$tree"
  locked "$tree/.lock" configure_and_build "$@"
}
