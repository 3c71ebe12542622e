"""Run `dga hunt --follow`, and see what it has done."""

import json
import time

from prometheus_client.parser import text_string_to_metric_families

from dga.hunt.state import State

PATIENCE = 60  # seconds


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)


class Follower:
    def __init__(self, log, start_cli):
        self.log, self.start_cli = log, start_cli
        self.state, self.metrics, self.output = map(log.with_name, ["hunt.db", "hunt.prom", "alerts.jsonl"])

    def start(self, *options, lookups=0):
        """Start it, and wait until it has saved so many look-ups."""
        self.metrics.unlink(missing_ok=True)
        files = "--follow", self.log, "--state", self.state, "--metrics", self.metrics
        with self.output.open("ab") as output:
            self.process = self.start_cli("hunt", "--format", "jsonl", *files, *options, stdout=output)
        wait_for(lambda: self.metrics.exists() and self.metric("lookups_total") >= lookups)

    def stop(self):
        """Send SIGTERM, and return the messages."""
        self.process.terminate()
        messages = self.process.stderr.read().decode()
        assert self.process.wait() == 130, messages
        return messages

    def metric(self, name):
        families = text_string_to_metric_families(self.metrics.read_text())
        return {each.name: each.value for family in families for each in family.samples}[f"dga_hunt_{name}"]

    def alerts(self):
        return list(map(json.loads, self.output.read_text().splitlines()))

    def stored(self):
        with State(self.state) as state:
            return state.findings()
