#!/bin/sh
# Prints the tag of each event, and goes on from where it was when it is started again.
# Usage: shell.sh CONFIG_DIR GLOB POSITION_FILE
set -eu
after=$(cat "$3" 2>/dev/null || echo 0)
brine run -c "$1" state.event "$2" after="$after" numbers=True | while read -r number tag _data; do
  echo "$tag" # brine/gap, where events are missing
  echo "$number" >"$3.new" && mv "$3.new" "$3"
done
