# shellcheck shell=bash
# What ./dev matrix fetches and keeps apart from the system's own packages. Needs common.sh.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tenure

# unpack [--with-dependencies] FOLDER ARCHITECTURE PACKAGE...: for packages that would conflict with those installed.
unpack() {
  local fetch=(download)
  if [[ $1 == --with-dependencies ]]; then
    fetch=(install --download-only --no-install-recommends --yes -o Dir::Cache::Archives=.)
    shift
  fi
  local folder=$cache/$1 package
  ! grep -qsxF "${*:3}" "$folder/complete" || return 0
  say "Unpacking Debian packages for $2 into $folder: ${*:3}"
  mkdir -p "$folder/apt/lists/partial"
  local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::Lists=$folder/apt/lists"
    -o "Dir::Cache=$folder/apt" -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$folder/apt" && "${apt[@]}" "${fetch[@]}" "${@:3}")
  for package in "$folder"/apt/*.deb; do dpkg -x "$package" "$folder"; done
  echo "${*:3}" >"$folder/complete"
}

# conda FOLDER PROGRAM PACKAGE...: for what Debian lacks. PROGRAM shows that it is there already.
conda() {
  [[ ! -x $cache/$1/bin/$2 ]] || return 0
  command -v micromamba >/dev/null || fail "this leg needs micromamba, to get from conda-forge: ${*:3}"
  say "Installing from conda-forge into $cache/$1: ${*:3}"
  micromamba create --yes --quiet --prefix "$cache/$1" --channel conda-forge "${@:3}"
}
