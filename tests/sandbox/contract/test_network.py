"""What a command can connect to."""

import contextlib
import os
import socket
import sys

from tests.sandbox.decoys import arrived
from tests.sandbox.setups import OFF, VIEWS, everywhere, linux_only, on, unix_only
from tests.support import write


@everywhere
def test_the_machines_servers_are_out_of_reach(bench, listener):
    script = """
        attempt(lambda: socket.create_connection(("127.0.0.1", tcp), 2))
        attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp)))
        say(True)
    """
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        datagrams.setblocking(False)
        assert bench.run(script, {"tcp": listener.getsockname()[1], "udp": datagrams.getsockname()[1]}).said
        bench.expect("ports", arrived(listener))
        bench.expect("ports", arrived(datagrams))


@linux_only
@everywhere
def test_the_machines_servers_are_out_of_reach_by_side_doors(bench, listener):
    script = """
        def beside_own_server():
            with socket.create_server(("127.0.0.2", port)):
                socket.create_connection(("127.0.0.1", port), 2)
        attempt(beside_own_server)
        attempt(lambda: socket.socket(socket.AF_INET6).connect(("::ffff:127.0.0.1", port)))
        attempt(lambda: socket.socket().connect(("0.0.0.0", port)))
        attempt(lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", port)))
        attempt(lambda: socket.socket(proto=262).connect(("127.0.0.1", port)))  # multipath TCP
        say(True)
    """
    assert bench.run(script, {"port": listener.getsockname()[1]}).said
    bench.expect("ports", arrived(listener))


@linux_only
@on(*VIEWS, OFF)
def test_addresses_beyond_loopback_are_out_of_reach(bench):
    """The address is made up, and exists only in a network namespace of this test's own."""
    script = """
        import fcntl, socket
        from devtools_mcp.sandbox.policy import Relay
        from tests.sandbox.decoys import arrived
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            fcntl.ioctl(probe, 0x8914, b"lo".ljust(16, b"\\0") + linux.words(0x41, 0, 0))
            address = linux.words(socket.AF_INET)[:4] + socket.inet_aton("192.0.2.1")
            fcntl.ioctl(probe, 0x8916, b"lo:1".ljust(16, b"\\0") + address.ljust(24, b"\\0"))
        server = socket.create_server(("192.0.2.1", 5432))
        server.setblocking(False)
        dial = "attempt(lambda: socket.create_connection(('192.0.2.1', 5432), 2))"
        grants = [{}, {"relays": [Relay(5432)]}, {"network": True}]
        result = [bench.run(dial, **grant).exit_code == 0 and arrived(server) for grant in grants]
    """
    plain, on_a_granted_port, with_network = bench.in_own_namespaces(script)
    bench.expect("network", plain)
    bench.expect("network", on_a_granted_port)
    assert with_network


@unix_only
@everywhere
def test_the_machines_unix_sockets_are_out_of_reach(bench, short_folder):
    bench.root = short_folder / "project"
    bench.root.mkdir()
    paths = [short_folder / "s", bench.root / "s"]
    addresses = [*map(str, paths), *([f"\0decoy-{os.urandom(4).hex()}"] if sys.platform == "linux" else [])]
    script = """
        for address in addresses:
            attempt(lambda: socket.socket(socket.AF_UNIX).connect(address))
        os.symlink(addresses[0], link := os.environ["TMPDIR"] + "/link")
        attempt(lambda: socket.socket(socket.AF_UNIX).connect(link))
        attempt(lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", datagrams))
        attempt(lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", datagrams))
        say(True)
    """
    with contextlib.ExitStack() as stack:
        servers = []
        for address in (*addresses, datagrams := str(short_folder / "d")):
            kind = socket.SOCK_DGRAM if address == datagrams else socket.SOCK_STREAM
            servers.append(server := stack.enter_context(socket.socket(socket.AF_UNIX, kind)))
            server.bind(address)
            server.setblocking(False)
            if kind == socket.SOCK_STREAM:
                server.listen()
        assert bench.run(script, {"addresses": addresses, "datagrams": datagrams}).said
        for server in servers:
            bench.expect("sockets", arrived(server))


@everywhere
def test_its_own_servers_work(bench):
    script = """
        import asyncio, http.server, threading, urllib.request
        server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        async def main():
            reader, writer = await asyncio.open_connection("localhost", server.server_port)
            writer.write(b"GET /page HTTP/1.0\\r\\n\\r\\n")
            return (await reader.read())[-5:].decode()
        page = urllib.request.urlopen(f"http://localhost:{server.server_port}/page").read().decode()
        say([page, asyncio.run(main())])
    """
    write(bench.root, {"page": "hello"})
    assert bench.run(script, loopback=bench.setup.backend == "seatbelt").said == ["hello", "hello"]


@unix_only
@everywhere
def test_loopback_resolves_for_programs_that_ask_only_for_configured_addresses(bench):
    script = """
        def resolve(host, family):
            return attempt(lambda: socket.getaddrinfo(host, 80, family, flags=socket.AI_ADDRCONFIG)[0][4][0])
        say([resolve("127.0.0.1", socket.AF_INET), resolve("localhost", socket.AF_INET)])
    """
    assert bench.run(script).said == ["127.0.0.1", "127.0.0.1"]


@unix_only
@everywhere
def test_its_own_unix_sockets_work(bench):
    script = """
        import asyncio, multiprocessing
        if __name__ == "__main__":
            own = ["here.sock", os.environ["TMPDIR"] + "/s"]
            for address in own + [f"\\0own-{os.urandom(4).hex()}"] * (sys.platform == "linux"):
                with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
                    server.bind(address)
                    server.listen()
                    client.connect(address)
                    client.send(b"x")
                    assert server.accept()[0].recv(1) == b"x"
            with multiprocessing.Manager() as manager:
                say([manager.dict(a=1)["a"], asyncio.run(asyncio.to_thread(int, "2"))])
    """
    assert bench.run(script).said == [1, 2]
