"""Small programs that run on lab hosts, for traffic that no packaged tool makes."""
