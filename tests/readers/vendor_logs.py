"""One look-up of a.example.com by 192.0.2.7 at 2024-05-01 10:00:00 UTC, as each product logs it.

Each entry has the format's name, the outcome, and the lines. RESOLVED ones have the answer 198.51.100.9 if
the format gives any.
"""

# ruff: noqa: E501  (log lines are kept whole)
import json


def records(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


NAME, CLIENT, ANSWER, ISO, EPOCH = (
    "a.example.com",
    "192.0.2.7",
    "198.51.100.9",
    "2024-05-01T10:00:00Z",
    1714557600,
)
BIND = f"01-May-2024 10:00:00.000 client @0x7f1 {CLIENT}#50001 ({NAME}): view lan: "
BIND_QUERY = f"{BIND}query: {NAME} IN A +E(0)K (192.0.2.53)\n"
UNBOUND = f"[{EPOCH}] unbound[7:0] info: "
UNBOUND_QUERY, UNBOUND_REPLY = (
    f"{UNBOUND}{CLIENT} {NAME}. A IN\n",
    f"{UNBOUND}{CLIENT} {NAME}. A IN NOERROR 0.0 1 63\n",
)
DNSMASQ = "2024-05-01T10:00:00+00:00 gw dnsmasq[7]: "
DNSMASQ_QUERY = f"{DNSMASQ}query[A] {NAME} from {CLIENT}\n"
POWERDNS = (
    f'subsystem="syncres" prio="Info" tid="1" ts="{EPOCH}.0" qname="{NAME}" qtype="A" remote="{CLIENT}:50001"'
)
FORTIGATE = (
    f'date=2024-05-01 time=12:00:00 tz="+0200" logid="1500054000" subtype="dns" srcip={CLIENT} srcport=50001 '
    f'dstip=192.0.2.53 dstport=53 qname="{NAME}" qtype="A" '
)
PALO_ALTO = (
    f"1,2024/05/01 10:00:00,0123,THREAT,spyware,2049,2024/05/01 10:00:00,{CLIENT},192.0.2.53,0.0.0.0,0.0.0.0,r1,,,"
    "dns,vsys1,in,out,e1,e2,fwd,2024/05/01 10:00:00,100,1,50001,53,0,0,0x2000,udp,"
)
ZSCALER = '"Wed May 01 10:00:00 2024","u","IT","HQ","Allow","{}","r1","r1","A","a.example.com","{}","53","12","192.0.2.7"\n'
WINDOWS = f"TCP=0; InterfaceIP=192.0.2.53; {{}}; RD=1; QNAME={NAME}.; QTYPE=1; XID=41; {{}}Port=50000"
SYSMON_MESSAGE = (
    f"Dns query:\r\nRuleName: -\r\nUtcTime: 2024-05-01 10:00:00.000\r\nProcessId: 4\r\nQueryName: {NAME}\r\n"
    "QueryStatus: 9003\r\nQueryResults: -\r\nImage: C:\\a.exe"
)
SYSMON = {"UtcTime": "2024-05-01 10:00:00.000", "QueryName": NAME, "QueryStatus": "9003"}
DEFENDER = {"Timestamp": ISO, "DeviceName": CLIENT, "ActionType": "DnsConnectionInspected", "RemotePort": 53}
QUESTION = {"question": {"name": NAME, "type": "A"}}
ENDPOINT = {
    "@timestamp": ISO,
    "data_stream": {"dataset": "endpoint.events.network"},
    "host": {"name": CLIENT},
}
COLLECTOR = {"dns.qname": NAME, "dnstap.timestamp-rfc3339ns": ISO, "network.query-ip": CLIENT}
OCSF = {"class_uid": 4003, "time": EPOCH * 1000, "query": {"hostname": NAME}, "src_endpoint": {"ip": CLIENT}}


def analytical(code, **data):
    return {"@timestamp": ISO, "event": {"code": code}, "winlog": {"event_data": {"QNAME": NAME, **data}}}


TEXT_LOGS = [
    ("bind", "NXDOMAIN", f"{BIND_QUERY}{BIND}response: {NAME} IN A NXDOMAIN 0 1 1 +E(0)K (192.0.2.53)\n"),
    ("bind", "OTHER", f"{BIND}response: {NAME} IN A NOERROR 0 1 1 +E(0)K (192.0.2.53)\n"),
    (
        "bind",
        "OTHER",
        f"{BIND}rpz QNAME Local-Data rewrite cdn.example.net/A/IN via cdn.example.net.rpz\n{BIND}response: {NAME} IN A NOERROR 1 0 1 +\n",
    ),
    (
        "bind",
        "RESOLVED",
        f"{BIND_QUERY}{BIND}rpz QNAME PASSTHRU rewrite {NAME}/A/IN via x\n{BIND}response: {NAME} IN A NOERROR 1 0 1 +\n",
    ),
    (
        "bind",
        "RESOLVED",
        f"{BIND_QUERY}{BIND}disabled rpz QNAME NXDOMAIN rewrite {NAME}/A/IN via x\n{BIND}response: {NAME} IN A NOERROR 1 0 1 +\n",
    ),
    (
        "bind",
        "OTHER",
        f'{ISO} ns named[7]: CEF:0|Infoblox|NIOS|9|RPZ-QNAME|NXDOMAIN|7|app=DNS src={CLIENT} spt=5 msg="rpz QNAME NXDOMAIN rewrite {NAME} [A] via x"\n',
    ),
    ("unbound", "RESOLVED", UNBOUND_QUERY + UNBOUND_REPLY),
    (
        "unbound",
        "OTHER",
        f"{UNBOUND_QUERY}{UNBOUND}example.com. always_null {CLIENT}@5001 {NAME}. A IN\n{UNBOUND_REPLY}",
    ),
    (
        "unbound",
        "OTHER",
        f"{UNBOUND_QUERY}{UNBOUND}rpz: applied [feed] *.example.com. rpz-local-data {CLIENT}@5001 {NAME}. A IN\n{UNBOUND_REPLY}",
    ),
    (
        "dnsmasq",
        "NXDOMAIN",
        f"{DNSMASQ_QUERY}{DNSMASQ}forwarded {NAME} to 192.0.2.53\n{DNSMASQ}reply {NAME} is NXDOMAIN\n",
    ),
    ("dnsmasq", "OTHER", f"{DNSMASQ_QUERY}{DNSMASQ}/etc/pihole/gravity.list {NAME} is 192.0.2.53\n"),
    ("dnsmasq", "OTHER", f"{DNSMASQ_QUERY}{DNSMASQ}reply {NAME} is 146.112.61.107\n"),
    ("powerdns", "NXDOMAIN", f'msg="Question" {POWERDNS}\nmsg="Answer" answers="0" rcode="3" {POWERDNS}\n'),
    (
        "powerdns",
        "OTHER",
        f'msg="Answer" answers="0" rcode="0" {POWERDNS}\nmsg="Sending SERVFAIL" {POWERDNS}\n',
    ),
    (
        "powerdns",
        "RESOLVED",
        f"{ISO} ns pdns_recursor[7]: 2 [41/1] question for '{NAME}|A' from {CLIENT}:5001\n{ISO} ns pdns_recursor[7]: 2 [41/2] answer to question '{NAME}|A': 1 answers, 1 additional, rcode=0\n",
    ),
    (
        "powerdns",
        "UNKNOWN",
        f"{ISO} ns pdns_server[7]: Remote {CLIENT} wants '{NAME}|A', do = 0, bufsize = 512\n",
    ),
    (
        "dnsdist",
        "NXDOMAIN",
        f"[{EPOCH}.0] Packet from {CLIENT}:5001 for {NAME}. A with id 7\n[{EPOCH}.0] Answer to {CLIENT}:5001 for {NAME}. A (Non-Existent domain) with id 7\n",
    ),
    (
        "technitium",
        "RESOLVED",
        f"[2024-05-01 10:00:00 UTC] [{CLIENT}:5001] [UDP] QNAME: {NAME}; QTYPE: A; QCLASS: IN; RCODE: NoError; ANSWER: [{ANSWER}]\n",
    ),
    (
        "technitium",
        "OTHER",
        f"[2024-05-01 10:00:00 UTC] [{CLIENT}:5001] [UDP] QNAME: {NAME}; QTYPE: A; QCLASS: IN; RCODE: NoError; ANSWER: [0.0.0.0]\n",
    ),
    (
        "dns-collector",
        "NXDOMAIN",
        "".join(
            f"{ISO} ns1 {step} {client} 5001 IPv4 UDP 98b {NAME} A 0.0\n"
            for step, client in [
                ("CLIENT_QUERY NOERROR", CLIENT),
                ("RESOLVER_QUERY NOERROR", "192.0.2.53"),
                ("CLIENT_RESPONSE NXDOMAIN", CLIENT),
            ]
        ),
    ),
    (
        "fortigate",
        "RESOLVED",
        f'{FORTIGATE}eventtype="dns-query"\n{FORTIGATE}eventtype="dns-response" ipaddr="{ANSWER}" action="pass"\n',
    ),
    (
        "fortigate",
        "OTHER",
        f'{FORTIGATE}eventtype="dns-response" ipaddr="192.0.2.80" action="redirect"\n'.replace('" ', '",'),
    ),
    (
        "fortigate",
        "RESOLVED",
        f"CEF:0|Fortinet|Fortigate|v7|54802|dns:dns-response pass|3|FTNTFGTeventtime={EPOCH} src={CLIENT} FTNTFGTqname={NAME} FTNTFGTipaddr={ANSWER} act=pass\n",
    ),
    (
        "palo-alto",
        "OTHER",
        f'{PALO_ALTO}sinkhole,"",Suspicious DNS Query (generic:{NAME})(300000001),any,medium\n',
    ),
    ("palo-alto", "UNKNOWN", f'{PALO_ALTO}alert,,"Tunneling:one,two:{NAME}(109000001)",any,medium\n'),
    (
        "palo-alto",
        "UNKNOWN",
        f'{PALO_ALTO}alert,"{NAME}/a?b",(9999),any\n'.replace("spyware", "url")
        + f'{PALO_ALTO}alert,"setup.zip",(1),any\n'.replace("spyware", "file"),
    ),
    (
        "cef",
        "NXDOMAIN",
        f"CEF:0|Infoblox|Data Connector|2|DNS Response|DNS Response|1|rt=May 01 2024 10:00:00 src={CLIENT} destinationDnsDomain={NAME} InfobloxDNSRCode=NXDOMAIN msg=a\\=b c\n",
    ),
    (
        "leef",
        "OTHER",
        f"LEEF:1.0|WatchGuard|XTM|12|1DFF000E|devTime={EPOCH}000#011disp=Deny#011src={CLIENT}#011question={NAME}\n",
    ),
    ("leef", "UNKNOWN", f"LEEF:2.0|Maker|Box|1|DNS|^|devTime={EPOCH}000^src={CLIENT}^query={NAME}^qtype=A\n"),
    (
        "zscaler",
        "NXDOMAIN",
        f"{ISO} CEF:0|Zscaler|NSSDNSlog|5|Allow|r|3| cs2=Allow cs4=A cs5={NAME} cs6=NXDOMAIN src={CLIENT}\n",
    ),
    (
        "squid",
        "RESOLVED",
        f"{EPOCH}.000     24 {CLIENT} TCP_TUNNEL/200 5120 CONNECT {NAME}:443 - HIER_DIRECT/{ANSWER} -\n",
    ),
    (
        "squid",
        "OTHER",
        f"{EPOCH}.000     24 {CLIENT} TCP_MISS/503 394 GET http://u@{NAME}/a - HIER_NONE/- text/html\n",
    ),
    (
        "squid",
        "OTHER",
        f'{CLIENT} - - [01/May/2024:10:00:00 +0000] "GET http://{NAME}/ HTTP/1.1" 403 3900 "-" "curl/8" TCP_DENIED:HIER_NONE\n',
    ),
    (
        "azure-firewall",
        "NXDOMAIN",
        f"{ISO} DNS Request: {CLIENT}:5001 - 41 A IN {NAME}. udp 31 false 512 NXDOMAIN qr,rd,ra 106 0.012s\n",
    ),
    (
        "windows-analytical",
        "NXDOMAIN",
        "".join(
            f"{ISO} {event}: {WINDOWS.format(*cells)}\n"
            for event, *cells in [
                ("QUERY_RECEIVED", f"Source={CLIENT}", ""),
                ("RECURSE_RESPONSE_IN", "Source=192.0.2.54", ""),
                ("RESPONSE_SUCCESS", f"Destination={CLIENT}", "RCODE=3; "),
            ]
        ),
    ),
    (
        "sysmon",
        "NXDOMAIN",
        f"<Event><System><Provider Name='Microsoft-Windows-Sysmon'/><Computer>{CLIENT}</Computer></System><EventData>"
        + "".join(
            f"<Data Name='{key}'>{value}</Data>" for key, value in (SYSMON | {"QueryResults": "-"}).items()
        )
        + "</EventData></Event>\n",
    ),
    ("pairs", "NXDOMAIN", f"date=2024-05-01 time=10:00:00 src={CLIENT} domain={NAME} rcode=3\n"),
    ("pairs", "NXDOMAIN", f"time={ISO} Client_IP={CLIENT} query={NAME} rcode=3\n"),
]

JSON_LOGS = [
    (
        "zeek",
        "NXDOMAIN",
        records(
            {"ts": EPOCH, "id_orig_h": CLIENT, "host": "web.example.net"},
            {"ts": EPOCH, "id_orig_h": CLIENT, "query": NAME, "rcode": 3},
        ),
    ),
    (
        "suricata",
        "UNKNOWN",
        records(
            {"timestamp": ISO, "event_type": "flow", "flow_id": 1},
            {
                "timestamp": ISO,
                "event_type": "dns",
                "src_ip": CLIENT,
                "dns": {"type": "query", "rrname": NAME},
            },
        ),
    ),
    (
        "windows-analytical",
        "NXDOMAIN",
        records(
            analytical("256", Source=CLIENT),
            analytical("260", Destination="192.0.2.54"),
            analytical("261", Source="192.0.2.54"),
            analytical("257", Destination=CLIENT, RCODE="3"),
        ),
    ),
    (
        "windows-analytical",
        "UNKNOWN",
        records(
            {
                "EventID": 256,
                "EventTime": ISO,
                "Hostname": "dc1",
                "source": "etw",
                "Source": CLIENT,
                "QNAME": NAME,
                "XID": "4",
            }
        ),
    ),
    (
        "sysmon",
        "NXDOMAIN",
        records({"preview": False, "result": {"host": "collector", "Computer": CLIENT, **SYSMON}}),
    ),
    (
        "sysmon",
        "NXDOMAIN",
        records(
            {
                "agent": {"name": "x"},
                "data": {
                    "win": {
                        "system": {"computer": CLIENT},
                        "eventdata": {key[0].lower() + key[1:]: value for key, value in SYSMON.items()},
                    }
                },
            }
        ),
    ),
    ("sysmon", "NXDOMAIN", records({"Event": {"System": {"Computer": CLIENT}, "EventData": SYSMON}})),
    (
        "elastic-endpoint",
        "NXDOMAIN",
        records(
            *(
                ENDPOINT | {"event": {"action": action}, "dns": QUESTION | {"Ext": {"status": status}}}
                for action, status in [("lookup_requested", 87), ("lookup_result", 9003)]
            )
        ),
    ),
    (
        "ecs",
        "NXDOMAIN",
        records(
            {"@timestamp": ISO, "source": {"ip": CLIENT}, "dns": QUESTION | {"type": "query"}},
            {
                "@timestamp": ISO,
                "source": {"ip": "192.0.2.53"},
                "destination": {"ip": CLIENT},
                "dns": QUESTION | {"type": "answer", "response_code": "NXDOMAIN"},
            },
        ),
    ),
    (
        "security-onion",
        "RESOLVED",
        records(
            {
                "@timestamp": ISO,
                "source": {"ip": CLIENT},
                "dns": {
                    "query": {"name": NAME, "type": 1},
                    "response": {"code": 0},
                    "answers": {"name": ["cdn.example.net", ANSWER]},
                },
            }
        ),
    ),
    (
        "defender",
        "RESOLVED",
        records(
            {
                "time": "2024-05-02T00:00:00Z",
                "properties": DEFENDER
                | {
                    "AdditionalFields": json.dumps(
                        {"query": NAME, "rcode_name": "NOERROR", "answers": json.dumps([ANSWER])}
                    )
                },
            }
        ),
    ),
    (
        "defender",
        "NXDOMAIN",
        records(
            DEFENDER | {"ActionType": "ConnectionSuccess"},
            DEFENDER | {"AdditionalFields": {"query": NAME, "rcode_name": "NXDOMAIN"}},
        ),
    ),
    (
        "crowdstrike",
        "RESOLVED",
        records(
            *(
                {
                    "event_simpleName": event,
                    "aid": CLIENT,
                    "aip": "203.0.113.9",
                    "DomainName": NAME,
                    "QueryStatus": "0",
                    "IP4Records": f"{ANSWER};",
                    "timestamp": f"{EPOCH}000",
                }
                for event in ("DnsRequest", "SuspiciousDnsRequest")
            )
        ),
    ),
    (
        "dns-collector",
        "NXDOMAIN",
        records(
            *(
                COLLECTOR | {"dnstap.operation": step, "dns.rcode": code}
                for step, code in [
                    ("CLIENT_QUERY", "NOERROR"),
                    ("FORWARDER_QUERY", "NOERROR"),
                    ("CLIENT_RESPONSE", "NXDOMAIN"),
                ]
            )
        ),
    ),
    (
        "cloudflare-gateway",
        "OTHER",
        records(
            {
                "Datetime": ISO,
                "SrcIP": CLIENT,
                "QueryName": NAME,
                "RCode": 0,
                "ResolvedIPs": ["192.0.2.80"],
                "ResolverDecision": "blockedRule",
            }
        ),
    ),
    (
        "azure-firewall",
        "OTHER",
        records(
            {
                "time": ISO,
                "category": "AZFWDnsQuery",
                "properties": {"SourceIp": CLIENT, "QueryName": f"{NAME}.", "ResponseCode": "0"},
            }
        ),
    ),
    (
        "asim",
        "NXDOMAIN",
        records(
            *(
                {
                    "TimeGenerated": ISO,
                    "EventSubType": step,
                    "SrcIpAddr": CLIENT,
                    "DstIpAddr": "192.0.2.53",
                    "DnsQuery": NAME,
                    "EventResultDetails": code,
                }
                for step, code in [("request", "NA"), ("response", "NXDOMAIN")]
            )
        ),
    ),
    (
        "google-cloud-dns",
        "RESOLVED",
        records(
            {
                "timestamp": ISO,
                "jsonPayload": {
                    "queryName": f"{NAME}.",
                    "responseCode": "NOERROR",
                    "sourceIP": CLIENT,
                    "rdata": f"{NAME}.\t60\tIN\ta\t{ANSWER}",
                },
            }
        ),
    ),
    (
        "ocsf",
        "OTHER",
        records(
            OCSF | {"activity_id": 1}, OCSF | {"activity_id": 2, "rcode": "NoError", "disposition_id": 2}
        ),
    ),
    (
        "zscaler",
        "RESOLVED",
        records(
            {
                "event": {
                    "datetime": "Wed May 01 10:00:00 2024",
                    "reqaction": "Allow",
                    "dns_req": NAME,
                    "dns_resp": ANSWER,
                    "clt_sip": CLIENT,
                }
            }
        ),
    ),
    (
        "technitium",
        "OTHER",
        records(
            {
                "clientIp": CLIENT,
                "question": {"questionName": NAME},
                "responseCode": "NoError",
                "responseType": "Blocked",
                "timestamp": ISO,
            }
        ),
    ),
]

OTHER_LOGS = [
    (
        "sysmon",
        "NXDOMAIN",
        records({"MachineName": CLIENT, "TimeCreated": "/Date(1714557601000)/", "Message": SYSMON_MESSAGE}),
    ),
    (
        "sysmon",
        "NXDOMAIN",
        f'#TYPE EventLogRecord\n"Message","Id","MachineName"\n"Process Create:\nImage: a.exe","1","x"\n"{SYSMON_MESSAGE}","22","{CLIENT}"\n',
    ),
    (
        "sysmon",
        "NXDOMAIN",
        f"EventID,Computer,UtcTime,QueryName,QueryStatus\n1,{CLIENT},{ISO},,\n22,{CLIENT},{ISO},{NAME},9003\n",
    ),
    (
        "sysmon",
        "NXDOMAIN",
        f"TimeCreated,Computer,MapDescription,PayloadData4,PayloadData5,PayloadData6\n{ISO},x,Process,ParentProcess: a.exe,,\n{ISO},{CLIENT},DNSEvent,QueryName: {NAME},QueryStatus: 9003,QueryResults: -\n",
    ),
    ("bind", "UNKNOWN", f'_time,host,_raw\n{ISO},ns1.example.net,"{BIND_QUERY.strip()}"\n'),
    (
        "umbrella",
        "OTHER",
        f"Timestamp,Identities,Internal IP,External IP,Action,QueryType,ResponseCode,Domain\n{ISO},x,,{CLIENT},Blocked,1 (A),NOERROR,{NAME}.\n",
    ),
    ("zscaler", "NXDOMAIN", ZSCALER.format("Allow", "NXDOMAIN")),
    ("zscaler", "OTHER", ZSCALER.format("Block", "192.0.2.80")),
    (
        "nextdns",
        "OTHER",
        f"timestamp,domain,query_type,client_ip,status,reasons,root_domain,device_local_ip\n{ISO},{NAME},A,203.0.113.9,blocked,x,example.com,{CLIENT}\n",
    ),
    (
        "nextdns",
        "UNKNOWN",
        json.dumps(
            {
                "data": [
                    {
                        "timestamp": ISO,
                        "domain": NAME,
                        "root": "example.com",
                        "clientIp": CLIENT,
                        "status": "default",
                        "reasons": [],
                    }
                ],
                "meta": {},
            },
            indent=1,
        ),
    ),
    (
        "pihole",
        "OTHER",
        f"id,timestamp,type,status,domain,client,forward,reply_type\n1,{EPOCH},2,1,{NAME},{CLIENT},,4\n",
    ),
    (
        "pihole",
        "NXDOMAIN",
        records(
            {
                "queries": [
                    {
                        "time": EPOCH,
                        "type": "A",
                        "domain": NAME,
                        "status": "FORWARDED",
                        "client": {"ip": CLIENT},
                        "reply": {"type": "NXDOMAIN", "time": 1},
                    }
                ]
            }
        ),
    ),
    (
        "technitium",
        "RESOLVED",
        f"RowNumber,Timestamp,ClientIpAddress,ResponseType,RCODE,Domain,Type,Answer\n1,{ISO},{CLIENT},Cached,NoError,{NAME},A,A {ANSWER}\n",
    ),
    (
        "technitium",
        "NXDOMAIN",
        records(
            {
                "response": {
                    "entries": [
                        {
                            "timestamp": ISO,
                            "clientIpAddress": CLIENT,
                            "responseType": "Recursive",
                            "rcode": "NxDomain",
                            "qname": NAME,
                        }
                    ]
                }
            }
        ),
    ),
    (
        "csv",
        "NXDOMAIN",
        f"time,src,dest,message_type,query,reply_code\n{ISO},{CLIENT},192.0.2.53,QUERY,{NAME},NOERROR\n{ISO},192.0.2.53,{CLIENT},RESPONSE,{NAME},NXDOMAIN\n",
    ),
    ("json", "NXDOMAIN", records({"@timestamp": ISO, "client": CLIENT, "QueryName": NAME, "rcode": 3})),
]
