"""Python loads this first. It keeps the frameworks from reaching past loopback."""

import sys
from typing import Any


def refuse_other_hosts(event: str, args: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        print(f"refused to reach {host!r}", file=sys.stderr)
        raise ConnectionRefusedError(f"the tests reach only loopback, not {host!r}")


sys.addaudithook(refuse_other_hosts)
