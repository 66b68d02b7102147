"""Prints the tag of each event, across restarts of the master. It needs pyzmq and msgpack.

Usage: zeromq.py SOCK_DIR GLOB [AFTER]
"""

import sys

import msgpack
import zmq


def follow(sock_dir: str, glob: str, after: int | None) -> int | None:
    """Listens until the connection ends, and gives the number to resume after."""
    with zmq.Context.instance().socket(zmq.DEALER) as socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as lost:
        socket.connect(f"ipc://{sock_dir}/master_bus.ipc")
        socket.send_multipart([b"brine/1", msgpack.packb({"op": "listen", "tags": [glob], "after": after, "gaps": True})])
        while socket in zmq.select([socket, lost], [], [])[0]:
            reply = msgpack.unpackb(socket.recv(), strict_map_key=False)
            match reply["type"]:
                case "listening":
                    after = reply["after"]
                case "event":
                    print(reply["tag"], flush=True)
                case "gap":
                    print("gap:", reply["reason"], flush=True)
                case "error":
                    sys.exit(reply["error"]["message"])
            after = reply.get("number", after)
    return after


position = int(sys.argv[3]) if len(sys.argv) > 3 else None
while True:
    position = follow(sys.argv[1], sys.argv[2], position)
