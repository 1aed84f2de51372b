"""Packets to rows and observations. No sockets, files or machine clocks."""
