"""A webhook on loopback, which notes what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "s3cr3t-t0ken"


class Webhook(HTTPServer):
    """It answers with `status`. `messages` has those that it took, and `tries` counts all."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.tries, self.status = [], 0, 200
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message, status = (
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
            self.server.status,
        )
        self.server.tries += 1
        self.server.messages += [message] * (status == 200)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass
