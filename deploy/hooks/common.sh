# Shared by the scripts of both packages.

has_systemd() {
  [ -d /run/systemd/system ]
}

is_ours() {
  [ "$(readlink -f "$1")" = /usr/bin/brine ]
}

reload_units() {
  ! has_systemd || systemctl daemon-reload || :
}

# A daemon that fails to start must not leave the package half installed. systemctl says what went wrong.
restart_running() {
  has_systemd || return 0
  for unit in "$@"; do
    ! systemctl --quiet is-active "$unit" || systemctl restart "$unit" || :
  done
}

before_removal() {
  ! has_systemd || systemctl stop $UNITS || :
  ! command -v systemctl >/dev/null || systemctl --quiet --no-reload disable $UNITS || :
}
