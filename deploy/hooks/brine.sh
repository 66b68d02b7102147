# What the package `brine` does on a host. deploy/package puts this at the top of each .deb and .rpm script.

UNITS='brine-master brine-api brine-minion'

before_install() {
  getent passwd brine >/dev/null && return
  getent group brine >/dev/null || groupadd --system brine
  useradd --system --gid brine --home-dir /var/lib/brine/master --no-create-home --shell /usr/sbin/nologin \
    --comment 'brine master' brine
}

# Nothing is started that was not running: a host is a master or a minion only once it has been configured as one.
after_install() {
  reload_units
  restart_running $UNITS
  if is_ours /usr/bin/salt-minion; then
    restart_running salt-master salt-api salt-minion
  fi
}

after_purge() {
  rm -rf /var/cache/brine
  for kept in /etc/brine/pki /var/lib/brine /var/log/brine; do
    [ ! -d $kept ] || echo "brine: $kept is kept; remove it if its keys, jobs or logs are no longer needed"
  done
}
