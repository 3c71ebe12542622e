"""From a real resolver's log, through logrotate and a restart, to syslog and a block list."""

import json
import socket
import subprocess
from pathlib import Path

from followers import PATIENCE, Follower, wait_for
from hunt_logs import HEADER, generated, rows
from programs import program, unbound

DEPLOY = Path(__file__).parents[1] / "deploy"
INFECTED, CLEAN = "127.0.0.5", "127.0.0.6"
EMPTY_ZONE = "@ 60 SOA localhost. localhost. 1 60 60 60 60\n"
ROTATION = """
{folder}/unbound.log {{
    rotate 5
    compress
    delaycompress
    postrotate
        kill -HUP $(cat {folder}/unbound.pid)
    endscript
}}
"""


def test_no_lookup_is_lost_and_no_alert_repeated(tmp_path, cli, start_cli):
    logrotate, names = program("logrotate"), generated(30, suffix=".biz")
    follower = Follower(tmp_path / "unbound.log", start_cli)
    (config := tmp_path / "logrotate.conf").write_text(ROTATION.format(folder=tmp_path))

    def rotate():
        subprocess.run([logrotate, "--force", "--state", tmp_path / "status", config], check=True)
        wait_for(follower.log.exists)

    with unbound(tmp_path, EMPTY_ZONE) as ask:
        assert ask("wikipedia.org", CLEAN) == "NOERROR"
        follower.start(lookups=1)
        for number, name in enumerate(names):
            assert (ask(name, INFECTED), ask("example.org", CLEAN)) == ("NXDOMAIN", "NOERROR")
            if number in (2, 14, 18, 22):
                rotate()
            if number == 10:
                wait_for(follower.alerts)
                follower.stop()
        assert (tmp_path / "unbound.log.2.gz").exists()
        follower.start()
        wait_for(lambda: [each.names for each in follower.stored()] == [30])
        follower.stop()
    assert [(each["client"], each["status"]) for each in follower.alerts()] == [(INFECTED, "new")]
    zone = cli("findings", "--state", follower.state, "--format", "rpz").stdout
    assert {line.split()[0] for line in zone.splitlines()[4::2]} == set(names)


def test_rsyslog_forwards_a_long_finding_as_whole_json(tmp_path, cli):
    rsyslogd, findings = program("rsyslogd"), tmp_path / "findings.jsonl"
    findings.write_text(cli("hunt", "--format", "jsonl", input=HEADER + "".join(rows(generated(500)))).stdout)
    expected = json.loads(findings.read_text())
    del expected["domains"]
    with socket.create_server(("127.0.0.1", 0)) as collector:
        collector.settimeout(PATIENCE)
        recipe = (DEPLOY / "rsyslog.conf").read_text().replace("/var/log/dga-findings.jsonl", str(findings))
        recipe = recipe.replace('"514"', f'"{collector.getsockname()[1]}"')
        (config := tmp_path / "rsyslog.conf").write_text(f'global(workDirectory="{tmp_path}")\n{recipe}')
        with subprocess.Popen([rsyslogd, "-n", "-iNONE", "-f", config]) as server:
            try:
                with collector.accept()[0] as connection, connection.makefile() as stream:
                    header, _, message = stream.readline().partition(" dga - - - ")
            finally:
                server.terminate()
    assert (header[:7], json.loads(message)) == ("<161>1 ", expected)
