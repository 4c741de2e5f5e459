"""Serve the site on loopback, and rebuild it and reload its pages when a source is saved."""

import contextlib
import shutil
import subprocess
import sys
import threading
import time
import webbrowser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import PACKAGE
from ..book import Book
from ..cache import files_under
from ..errors import CourseError

HOST, USUAL_PORT = "127.0.0.1", 8000
STATE_PATH = "/.build-state"
RELOAD = (Path(__file__).parent / "static" / "reload.js").read_text(encoding="utf-8")


class Server(ThreadingHTTPServer):
    """A server that knows how the last build went: "failed", or else when it finished."""

    state = "failed"
    folder = Path()  # A copy of the last good site, which no build touches.
    allow_reuse_address = sys.platform != "win32"  # There it would share a port in use.


class Handler(SimpleHTTPRequestHandler):
    """Serve files, adding to each page a script that asks for the server's state."""

    server: Server
    # Windows may call scripts plain text, and a browser will not start a worker from that.
    extensions_map = SimpleHTTPRequestHandler.extensions_map | {".js": "text/javascript"}

    def __init__(self, request: Any, address: Any, server: Server) -> None:
        super().__init__(request, address, server, directory=str(server.folder))

    def do_GET(self) -> None:
        """Answer one request."""
        path = Path(self.translate_path(self.path))
        if self.path.endswith("/"):
            path /= "index.html"
        with contextlib.suppress(ConnectionError):  # The reader has moved on.
            if self.path == STATE_PATH:
                self.reply(self.server.state.encode(), "text/plain")
            elif path.suffix == ".html" and path.is_file():
                script = f"<script>({RELOAD})({STATE_PATH!r}, {self.server.state!r})</script>"
                self.reply(path.read_bytes() + script.encode(), "text/html")
            else:
                super().do_GET()

    def reply(self, content: bytes, kind: str) -> None:
        """Send a whole response."""
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def end_headers(self) -> None:
        """Make the browser ask again for any file, since a rebuild may have changed it."""
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Leave the terminal to the build's messages."""


def serve(book: Book, port: int | None, *, browser: bool) -> None:
    """Build and serve the book until Ctrl+C. A failed rebuild leaves the server running."""
    with (
        _listen(port) as server,
        TemporaryDirectory(ignore_cleanup_errors=True) as copies,
        contextlib.suppress(KeyboardInterrupt),
    ):
        seen = _saved_times(book)
        print("Building the course. The first time, this takes a few minutes.", flush=True)
        built = _build(book)
        if not (book.html / "index.html").is_file():
            raise CourseError("There is no site to serve.")
        _show(book, server, Path(copies), built)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://{HOST}:{server.server_port}/"
        print(f"The course is at {url} (Ctrl+C stops it).", flush=True)
        if browser:  # Opening some browsers does not return until they close.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        while True:
            time.sleep(0.5)
            # An editor may remove a file as it saves. The next look will find it.
            with contextlib.suppress(FileNotFoundError):
                if (now := _saved_times(book)) != seen:
                    seen = now
                    print("Rebuilding.", flush=True)
                    if _build(book):
                        _show(book, server, Path(copies), built=True)
                    else:
                        server.state = "failed"


def _show(book: Book, server: Server, copies: Path, built: bool) -> None:
    """Switch to a copy of the site as it now stands, and tell the open pages."""
    stamp = str(time.time_ns())
    for old in sorted(copies.iterdir())[:-1]:  # The latest may still be answering a request.
        shutil.rmtree(old, ignore_errors=True)
    server.folder = shutil.copytree(book.html, copies / stamp)
    server.state = stamp if built else "failed"


def _listen(port: int | None) -> Server:
    try:
        return Server((HOST, USUAL_PORT if port is None else port), Handler)
    except OSError as error:
        if port is None:
            return Server((HOST, 0), Handler)  # any free port
        raise CourseError(f"Cannot serve on port {port}: {error.strerror}.") from error


def _saved_times(book: Book) -> dict[Path, int]:
    folders = (book.root / "book", book.root / "exercises", PACKAGE)
    files = [*book.root.glob("_*.yml"), *(f for folder in folders for f in files_under(folder))]
    return {file: file.stat().st_mtime_ns for file in files}


def _build(book: Book) -> bool:
    # A new process, so that the reference pages see the package as it is now.
    command = [sys.executable, "-m", "lessons_pkg.course", "build"]
    return subprocess.call(command, cwd=book.root) == 0
