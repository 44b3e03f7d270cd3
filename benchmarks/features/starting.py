"""How long it takes until Isthmus can be used."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.features.desk import DEFAULTS, PATIENCE, command
from benchmarks.features.table import COMMAND, Clock, Row
from tests.support.servers import Server, eventually


def commands(data: Path, scratch: Path) -> Iterator[Row]:
    server, first = Server(scratch, **DEFAULTS), Clock()
    with first.running() as watched:
        watched.append(server.start().process.pid)
    try:
        yield Row("`serve`, on an empty folder", COMMAND, "", first)
        for arguments, expected in [
            ("--help", "analyze"),
            ("token create --name a --role client", "\n"),
            ("models list", "nodule"),
            ("doctor", "database"),
        ]:
            printed = command(clock := Clock(), *arguments.split(), env=server.env)
            assert expected in printed, printed
            yield Row(f"`{arguments.partition(' --')[0]}`", COMMAND, "", clock)
    finally:
        server.stop()


class _Demo(Server):
    def is_ready(self) -> bool:
        return True  # Its first start outlasts the usual patience.


def demo(data: Path, scratch: Path) -> Iterator[Row]:
    def serving() -> bool:
        assert server.process.poll() is None, server.output()
        return Server.is_ready(server)

    server = _Demo(scratch, **DEFAULTS)
    server.command[1] = "demo"
    for which in ("first", "later"):
        with ExitStack() as running, (clock := Clock()).running() as watched:
            watched.append(running.enter_context(server).process.pid)
            eventually(serving, "the demo", PATIENCE)
        yield Row(f"`demo`, a {which} start", COMMAND, "", clock)
