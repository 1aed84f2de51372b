"""A mail server on 127.0.0.1:25 that prints each mail's subject, and passes nothing on."""

import email
import email.policy
import itertools
import socketserver


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 sink\r\n")
        for command in self.rfile:
            if command.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                lines = itertools.takewhile(lambda line: line != b".\r\n", self.rfile)
                mail = email.message_from_bytes(b"".join(lines), policy=email.policy.default)
                print(mail["Subject"], flush=True)
            self.wfile.write(b"221 bye\r\n" if command.startswith(b"QUIT") else b"250 ok\r\n")


if __name__ == "__main__":
    socketserver.ThreadingTCPServer(("127.0.0.1", 25), Session).serve_forever()
