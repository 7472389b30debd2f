# shellcheck shell=bash disable=SC2154
# Runs a function of common.sh on another system: another Debian release under chroot, or AArch64 under qemu-system.
# The repository and the build have the same paths there as here. Needs common.sh and downloads.sh.

# A leg may set these: folders of this system that in_root also shows, and the PATH there.
lent=()
root_path=/usr/sbin:/usr/bin:/sbin:/bin

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "this leg uses chroot, so it needs root or sudo"
    sudo "$@"
  fi
}

# Prints a bash script that calls this function of common.sh, or any command, as it would be called here.
script_for() {
  printf 'set -e; cd %q; export TENURE_BUILD=%q TENURE_JOBS=%q LANG=C.UTF-8; source .ci/common.sh;' "$PWD" "$build" "$jobs"
  printf ' %q' "$@"
}

# debian_root SUITE PACKAGE...: makes $cache/SUITE, from the mirror that apt uses here.
debian_root() {
  local root=$cache/$1 mirror
  if [[ ! -x $root/usr/bin/apt-get || -d $root/debootstrap ]]; then
    need debootstrap debian-archive-keyring
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ -n $mirror ]] || fail "apt knows no Debian mirror; run apt-get update"
    say "Installing Debian $1 into $root"
    as_root debootstrap --variant=minbase "$1" "$root" "$mirror" >/dev/null
  fi
  local lent=()  # Or a package could write into a folder of this system.
  in_root "$1" need "${@:2}"
}

# in_root SUITE COMMAND...: the mounts are in a namespace of their own, so none outlives the command.
in_root() {
  mkdir -p "$build"
  # shellcheck disable=SC2016
  as_root unshare --mount bash -ec '
    root=$1
    mount --bind "$root" "$root"  # Tests make namespaces too, for which / must be a mount.
    for folder in "${@:4}"; do
      mkdir -p "$root$folder"
      mount --rbind "$folder" "$root$folder"
    done
    exec chroot "$root" /usr/bin/env -i HOME=/root PATH="$2" bash -c "$3"
  ' in_root "$cache/$1" "$root_path" "$(script_for "${@:2}")" /dev /proc /sys "$PWD" "$build" "${lent[@]}"
}

# aarch64_guest PACKAGE...: makes $cache/arm64-guest. Nothing in it is configured, since its programs cannot run here.
aarch64_guest() {
  need cpio qemu-system-arm
  unpack --with-dependencies arm64-guest arm64 linux-image-cloud-arm64 base-passwd bash busybox coreutils dash grep \
    libc-bin sed "$@"
}

# Writes what find lists to stdout, as a part of an initramfs.
archive() {
  find "$@" -print0 | cpio --null --create --format=newc --owner=0:0 --quiet
}

# in_aarch64_guest BUILD COMMAND...: boots with everything in memory, so the guest needs no disk, network or modules.
in_aarch64_guest() {
  local guest=$cache/arm64-guest folder=$build/$1 kernels
  local stage=$folder/guest
  rm -rf "$stage"
  mkdir -p "$stage$PWD" "$stage$folder"
  install .ci/guest-init "$stage/init"
  script_for "${@:2}" >"$stage/command"
  cp -r .ci include src tests "$stage$PWD"
  (cd "$folder" && find bin CTestTestfile.cmake tests -type f \( -path 'bin/*' -o -name CTestTestfile.cmake \) \
    -exec cp --link --parents -t "$stage$folder" {} +)
  {
    (cd "$guest" && archive . -regextype egrep -regex '\./(apt|boot|lib/modules|usr/share/(doc|locale|man))' -prune -o)
    (cd "$stage" && archive .)
  } >"$folder/initramfs"
  mapfile -t kernels < <(printf '%s\n' "$guest"/boot/vmlinuz-* | sort -V)
  # The architected algorithm for pointer authentication is many times slower to emulate.
  qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on -smp 2 -m 6G -nic none -display none -serial stdio \
    -no-reboot -kernel "${kernels[-1]}" -initrd "$folder/initramfs" -append 'console=ttyAMA0 quiet panic=-1' </dev/null |
    tee "$folder/console.log"
  rm -r "$stage" "$folder/initramfs"
  grep -q '^guest: status 0' "$folder/console.log"
}
