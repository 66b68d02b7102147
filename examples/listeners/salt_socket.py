"""Prints the tag of each event from now on, with Salt's own library.

Usage: salt_socket.py SOCK_DIR GLOB
"""

import fnmatch
import sys

import salt.utils.event

with salt.utils.event.get_event("master", sock_dir=sys.argv[1], listen=True) as bus:
    for event in bus.iter_events(full=True, auto_reconnect=True):
        if fnmatch.fnmatch(event["tag"], sys.argv[2]):
            print(event["tag"], flush=True)
