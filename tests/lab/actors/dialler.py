"""Sends datagrams to many peers from one socket. Its order is one argument, in JSON.

Standard input lists them as [moment, target, port, bytes, bytes that a responder answers].
"""

import json
import socket
import sys
import time

from tests.lab.actors.responder import request


def dial(source, port):
    with socket.socket(
        socket.AF_INET6 if ":" in source else socket.AF_INET, socket.SOCK_DGRAM
    ) as own:
        own.bind((source, port))
        began = time.monotonic()
        for moment, target, target_port, size, answer in sorted(json.load(sys.stdin)):
            time.sleep(max(began + moment - time.monotonic(), 0))
            own.sendto(request(size, answer, 0), (target, target_port))
        time.sleep(1)  # a closed socket would refuse the last answers


if __name__ == "__main__":
    dial(**json.loads(sys.argv[1]))
