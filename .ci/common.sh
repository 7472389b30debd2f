# shellcheck shell=bash
# Shared by ./dev and the scripts in this folder. They run from the top of the repository.

build=${TENURE_BUILD:-$PWD/build}
jobs=${TENURE_JOBS:-$(nproc)}

say() { printf '== %s\n' "$*"; }

fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 2
}

# need PACKAGE...: installs those that are missing, saying so first.
need() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. The equivalents of these must be present: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_test_packages() {
  local packages
  mapfile -t packages < <(grep -vE '^(#|$)' cmake/debian-packages.txt)
  need "${packages[@]}"
}

need_linters() { need clang-format clang-tidy shellcheck flake8 mypy; }

# configure NAME [CMAKE OPTION...]: sets up $build/NAME.
configure() {
  cmake -S . -B "$build/$1" -G Ninja --no-warn-unused-cli "${@:2}" >/dev/null
}

# compile NAME [TARGET...]
compile() {
  ninja -C "$build/$1" -j "$jobs" -k 0 "${@:2}"
}

# run_tests NAME [CTEST OPTION...]
run_tests() {
  ctest --test-dir "$build/$1" -j "$jobs" --output-on-failure --no-tests=error "${@:2}"
}

# portable NAME [CMAKE OPTION...]: builds and runs the suites that hold on every platform.
portable() {
  local areas
  areas=$(grep -l PORTABLE tests/*/CMakeLists.txt | xargs dirname | paste -sd ';')
  configure "$@" -DTENURE_AREAS="$areas;tests/stack"
  compile "$1" tenure_portable
  run_tests "$1" -L portable
}
