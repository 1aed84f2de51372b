"""The only payload that nidsd reads: the names in DNS, TLS hellos, HTTP requests, DHCP and mDNS."""
