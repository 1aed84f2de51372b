"""Spoofing on the link: addresses that are taken, and rogue DHCP servers and IPv6 routers."""
