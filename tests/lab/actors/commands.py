"""All that the stand-ins for bots and shells ever run. No command changes anything."""

COMMANDS = (
    *("id", "whoami", "pwd", "hostname", "date", "uptime", "uname -a", "uname -r", "groups"),
    *("ls", "ls /usr", "ls -l /usr/share", "ls -la /usr/lib", "ls /usr/sbin", "ls /usr/bin"),
    *("ls -l /usr/local", "ls /nonexistent", "which python3 curl", "test -d /opt", "true"),
    *("cat /etc/os-release", "cat /etc/hosts", "cat /etc/resolv.conf", "cat /etc/shells"),
    *("cat /etc/services", "head -n 30 /etc/protocols", "cat /proc/version", "cat /proc/meminfo"),
    *("grep -c processor /proc/cpuinfo", "free -m", "df -h /", "lscpu", "ulimit -a"),
    *("ip address", "ip route", "ip neighbour", "ss -tn", "find /usr/share/doc -name 'README.D*'"),
)
