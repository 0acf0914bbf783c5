"""Serves moto on a free loopback port, and prints that port. The arguments name the patch modules to import first."""

import importlib
import io
import os
import socket
import sys
import threading
import traceback

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from patching import one_at_a_time
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler
from werkzeug.test import run_wsgi_app

application = DomainDispatcherApplication(create_backend_app)


class Handler(WSGIRequestHandler):
    """Keeps connections open, which werkzeug's own handler does not, and logs nothing."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log(self, *_):
        pass

    def run_wsgi(self):
        environ = self.make_environ()
        chunked = environ.get("wsgi.input_terminated")
        size = -1 if chunked else int(environ.get("CONTENT_LENGTH") or 0)
        environ["wsgi.input"] = io.BytesIO(environ["wsgi.input"].read(size))
        status, headers, body = self.answer(environ)

        self.send_response(status)
        for name, value in headers:
            if name.lower() not in ("date", "server") and (name.lower() != "content-length" or self.command == "HEAD"):
                self.send_header(name, value)
        has_body = self.command != "HEAD" and status not in (204, 304)
        if has_body:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if has_body:
            self.wfile.write(body)

    def answer(self, environ):
        try:
            with one_at_a_time:
                chunks, status, headers = run_wsgi_app(application, environ, buffered=True)
            return int(status.split()[0]), headers.to_wsgi_list(), b"".join(chunks)
        except Exception as error:
            traceback.print_exc()
            return 500, [("Content-Type", "text/plain")], f"moto failed: {error!r}".encode()


class Server(ThreadedWSGIServer):
    request_queue_size = socket.SOMAXCONN


def main():
    for name in sys.argv[1:]:
        importlib.import_module(name)
    server = Server("127.0.0.1", 0, application, Handler)
    os.environ["MOTO_PORT"] = str(server.port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.port, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Standard input closes when the parent ends, however it ends.
    sys.stdin.read()
    os._exit(0)


main()
