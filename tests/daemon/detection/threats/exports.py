"""Made-up lists in the shapes that their publishers use."""

FEODO = """\
################################################################
# abuse.ch Feodo Tracker Botnet C2 IP Blocklist (CSV)          #
# Last updated: 2026-01-02 03:04:05 UTC                        #
################################################################
#
"first_seen_utc","dst_ip","dst_port","c2_status","last_online","malware"
"2026-01-01 10:00:00","198.51.100.9","443","online","2026-01-02","QakBot"
"2025-06-01 10:00:00","198.51.100.10","8080","offline","2025-07-01","Emotet"
# END 2 entries
"""
FEODO_JSON = """[
    {
        "ip_address": "198.51.100.9",
        "port": 443,
        "hostname": "customer.provider.example",
        "as_name": "A {strange} \\"name\\"",
        "malware": "QakBot"
    },
    {"ip_address": "198.51.100.10", "port": 8080, "hostname": null, "malware": "Emotet"}
]
"""
THREATFOX = f"""\
################################################################
# ThreatFox IOCs: recent additions - CSV format                #
################################################################
#
# "first_seen_utc","ioc_id","ioc_value","ioc_type","threat_type","fk_malware","malware_alias",\
"malware_printable","is_compromised","reference"
"2026-01-01 10:00:00", "4", "198.51.100.9:443", "ip:port", "botnet_cc", "win.made_up", "A,B", \
"Made Up", "False", "https://blog.example/"
"2026-01-01 10:00:00", "3", "c2.evil.example", "domain", "botnet_cc", "win.made_up", "None", \
"Made Up", "False", "None"
"2026-01-01 10:00:00", "2", "https://code.example/someone/x", "url", "botnet_cc", "win.made_up", \
"None", "Made Up", "False", "None"
"2026-01-01 10:00:00", "1", "{"ab" * 32}", "sha256_hash", "payload", "win.made_up", "None", \
"Made Up", "False", "None"
# Number of entries: 4
"""
THREATFOX_JSON = (
    '{"4": [{"ioc_value": "198.51.100.9:443", "ioc_type": "ip:port"}],'
    ' "3": [{"ioc_value": "c2.evil.example", "ioc_type": "domain", "tags": ["a", "b"]}]}'
)
URLHAUS = """\
################################################################
# abuse.ch URLhaus Database Dump (CSV - recent URLs only)      #
################################################################
#
# id,dateadded,url,url_status,last_online,threat,tags,urlhaus_link,reporter
"2","2026-01-01 10:00:00","http://198.51.100.9:8080/bin.sh","online","","malware_download",\
"elf,mips","https://tracker.example/url/2/","someone"
"1","2026-01-01 10:00:00","https://code.example/someone/x.exe","online","","malware_download",\
"exe","https://tracker.example/url/1/","someone"
"""
DROP = """\
{"cidr":"198.51.100.0/25","sblid":"SBL1","rir":"apnic"}
{"cidr":"2001:db8:bad::/48","sblid":"SBL2","rir":"ripencc"}
{"type":"metadata","timestamp":1767323045,"size":118,"records":2,"terms":"https://terms.example/"}
"""
DROP_TEXT = """\
; Spamhaus DROP List 2026/01/02
; Expires: Fri, 02 Jan 2026 04:00:00 GMT
198.51.100.0/25 ; SBL1
2001:db8:bad::/48 ; SBL2
"""
HOSTS = """\
127.0.0.1 localhost localhost.localdomain
255.255.255.255 broadcasthost
::1 ip6-localhost ip6-loopback
fe80::1%lo0 localhost
0.0.0.0 0.0.0.0
0.0.0.0 c2.evil.example # since January
127.0.0.1\tone.test two.test
"""
PLAIN = """\
# Of the incident in January
198.51.100.9
198.51.100.10:8080
203.0.113.128/25
2001:db8::bad
c2.evil.example
"""
ADBLOCK = """\
[Adblock Plus]
! Title: made up
||evil.example^
@@||www.evil.example^
||code.example^$third-party
||code.example/someone/x.exe$all
"""
RPZ = """\
$TTL 30
@ SOA rpz.example. hostmaster.example. 2601020304 300 1800 604800 30
 NS localhost.
;
one.test CNAME . ; Malware download
*.evil.example CNAME .
www.evil.example CNAME rpz-passthru.
"""
ZEEK = """\
#fields\tindicator\tindicator_type\tmeta.source
198.51.100.9\tIntel::ADDR\tmade up
c2.evil.example\tIntel::DOMAIN\tmade up
one.test\tIntel::FILE_NAME\tmade up
"""
MISP = """\
uuid,event_id,category,type,value,comment,to_ids,date
"a",1,"Network activity","ip-dst|port","198.51.100.9|443","",1,1767323045
"b",1,"Network activity","hostname","c2.evil.example","",1,1767323045
"c",1,"Network activity","domain","code.example","",0,1767323045
"d",1,"Payload delivery","filename","one.test","",1,1767323045
"""
