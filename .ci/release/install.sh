#!/bin/sh
# Installs doover from a release archive, after checking the archive against SHA256SUMS.
set -eu

# A release fills in its own address.
published_at=''

usage() {
  cat <<EOF
Usage: sh install.sh [--from FOLDER_OR_ADDRESS] [--prefix FOLDER]

  --from    Where the archive and SHA256SUMS are [default: ${published_at:-beside this script}]
  --prefix  Where bin/ and share/ are [default: ~/.local]
EOF
}

fail() {
  printf 'doover was not installed: %s\n' "$1" >&2
  exit 1
}

read_options() {
  from=${published_at:-$(dirname "$0")}
  prefix=${HOME:+$HOME/.local}
  while [ $# -gt 0 ]; do
    case $1 in
      --from=*) from=${1#*=} ;;
      --prefix=*) prefix=${1#*=} ;;
      --from) from=${2:?needs a folder or an address} && shift ;;
      --prefix) prefix=${2:?needs a folder} && shift ;;
      -h | --help) usage && exit 0 ;;
      *) usage >&2 && fail "there is no option $1" ;;
    esac
    shift
  done
  [ -n "$prefix" ] || fail "HOME is not set, so say where with --prefix"
}

target() {
  case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    aarch64 | arm64) processor=aarch64 ;;
    *) fail "there is no archive for a $(uname -m) processor; build it from source" ;;
  esac
  case $(uname -s) in
    Linux) echo "$processor-unknown-linux-gnu" ;;
    Darwin) echo "$processor-apple-darwin" ;;
    *) fail "there is no archive for $(uname -s)" ;;
  esac
}

# Copies a file of the release into the work folder.
fetch() {
  case $from in
    *://*) curl --fail --silent --show-error --location --output "$work/$1" "${from%/}/$1" ;;
    *) cp -- "$from/$1" "$work/$1" ;;
  esac || fail "$1 could not be had from $from"
}

sum_of() {
  case $(uname -s) in
    Darwin) shasum -a 256 ;;
    *) sha256sum ;;
  esac <"$1" | cut -d ' ' -f 1
}

check_sum() {
  listed=$(tr -d '\r' <"$work/SHA256SUMS" | awk -v file="$1" '$2 == file || $2 == "*" file { print $1 }')
  [ -n "$listed" ] || fail "SHA256SUMS does not list $1"
  [ "$(sum_of "$work/$1")" = "$listed" ] || fail "$1 does not match its sum in SHA256SUMS, so it is damaged or has been changed"
}

# The binary is tried in its new folder and then renamed, so a hook never starts half of one.
install_binary() {
  mkdir -p "$prefix/bin" || fail "$prefix/bin could not be made"
  staged=$prefix/bin/.doover-new-$$
  install -m 755 "$1/doover" "$staged" || fail "$prefix/bin could not be written"
  version=$("$staged" --version) || fail "the binary does not run on this system; build it from source"
  mv -f "$staged" "$prefix/bin/doover"
}

install_shared() {
  mkdir -p "$(dirname "$prefix/share/$2")"
  install -m 644 "$1" "$prefix/share/$2"
}

main() {
  read_options "$@"
  name=doover-$(target)
  staged=
  work=$(mktemp -d)
  trap 'rm -rf "$work" ${staged:+"$staged"}' EXIT
  trap 'exit 1' HUP INT TERM

  fetch SHA256SUMS
  fetch "$name.tar.gz"
  check_sum "$name.tar.gz"
  tar -C "$work" -xzf "$work/$name.tar.gz"
  top=$work/$name

  install_binary "$top"
  install_shared "$top/completions/doover.bash" bash-completion/completions/doover
  install_shared "$top/completions/_doover" zsh/site-functions/_doover
  install_shared "$top/completions/doover.fish" fish/vendor_completions.d/doover.fish
  for page in "$top"/man/*.1; do
    install_shared "$page" "man/man1/$(basename "$page")"
  done

  printf 'Installed %s as %s.\n' "$version" "$prefix/bin/doover"
  if [ "$(command -v doover || true)" != "$prefix/bin/doover" ]; then
    printf 'Put %s first on your PATH.\n' "$prefix/bin"
  fi
  echo "Run 'doover init --all' to protect your agents, and 'doover doctor' to check on them."
}

# Called last, so that a download that stops halfway runs nothing.
main "$@"
