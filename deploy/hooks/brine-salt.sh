# What the package `brine-salt` does on a host. deploy/package puts this at the top of each .deb and .rpm script.

UNITS='salt-master salt-api salt-minion'

# A declared conflict would have apt remove Salt, and would miss one that pip has installed.
before_install() {
  for name in salt salt-api salt-call salt-cp salt-key salt-master salt-minion salt-run; do
    path=/usr/bin/$name
    if { [ -e $path ] || [ -L $path ]; } && ! is_ours $path; then
      echo "brine-salt: $path is not brine's. Remove Salt first, or run 'brine links DIR' for another folder." >&2
      exit 1
    fi
  done
}

after_install() {
  reload_units
}

after_purge() {
  :
}
