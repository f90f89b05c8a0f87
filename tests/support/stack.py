"""The services of docker-compose.yml as processes on loopback, with a webhook and a fake Slack.

They run their shipped commands, rules and routes. What differs is addresses and paths, a scrape
every second, and fixed targets where Compose has DNS.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

from tests.support.deploy import DEPLOY, compose_services, read_yaml, run
from tests.support.kafka import free_port, http_get, wait_until
from tests.support.needs import program


class Stack(ExitStack):
    """Whatever it has started ends with its `with` block."""

    def __init__(self, folder, kafka, settings_file, **variables):
        super().__init__()
        self.folder = folder
        self.kafka = kafka
        self.ports = {}
        self.notifications = []
        self.slack_messages = []
        self._processes = {}
        self._prometheus = program("prometheus")
        self._alertmanager = program("prometheus-alertmanager", "alertmanager")
        self.ports["web"] = free_port()
        self._services = compose_services(PAGE_URL=f"http://127.0.0.1:{self.ports['web']}")
        self._variables = {
            "POLARITY_CONFIG": str(settings_file),
            "POLARITY_KAFKA__BOOTSTRAP": kafka.bootstrap,
            "POLARITY_KAFKA__PREFIX": kafka.prefix,
            "POLARITY_WEB__PORT": str(self.ports["web"]),
            "POLARITY_WEB__STORE": str(folder / "posts.sqlite"),
            **variables,
        }

    def start(self, name):
        """Run one of the project's own services."""
        first, *arguments = self._services[name]["command"]
        if "--metrics-port" in arguments:
            self.ports[name] = free_port()
            arguments[arguments.index("--metrics-port") + 1] = self.ports[name]
        module = {"polarity": ["-m", "stream"], "python": []}[first]
        self._launch(name, [sys.executable, *module, *arguments], self._environment(name))

    def execute(self, name, *arguments):
        """As `docker compose exec NAME python ARGUMENTS`."""
        return run(sys.executable, *arguments, cwd=DEPLOY / "image", env=self._environment(name))

    def start_monitors(self, jobs):
        """`jobs` gives the services that each of Prometheus's jobs scrapes."""
        self.monitored_since = time.time()
        self.ports |= {"alertmanager": free_port(), "prometheus": free_port()}
        routing = read_yaml(DEPLOY / "alertmanager/alertmanager.yml")
        webhook = self._start_webhook()
        for receiver in routing["receivers"]:
            receiver["webhook_configs"] = [{"url": webhook}]
            receiver["slack_configs"] = [{"api_url": f"{webhook}slack"}]
        routing["templates"] = [str(DEPLOY / "alertmanager" / it) for it in routing["templates"]]
        self._monitor("alertmanager", self._alertmanager, routing, "--storage.path")

        config = read_yaml(DEPLOY / "prometheus/prometheus.yml")
        config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / each) for each in config["rule_files"]]
        config["alerting"]["alertmanagers"] = [self._target("alertmanager")]
        assert set(jobs) <= {job["job_name"] for job in config["scrape_configs"]}
        config["scrape_configs"] = [
            {"job_name": job, **self._target(*services)} for job, services in jobs.items()
        ]
        expand = "--enable-feature=expand-external-labels"
        self._monitor("prometheus", self._prometheus, config, "--storage.tsdb.path", expand)

    def add_history(self, samples, age):
        """Before it starts, give Prometheus these values, by series, as of `age` seconds ago."""
        lines = [f"{series} {value} {time.time() - age:.0f}\n" for series, value in samples.items()]
        file = self.folder / "history.txt"
        file.write_text("".join(lines) + "# EOF\n", encoding="utf-8")
        backfill = ["tsdb", "create-blocks-from", "openmetrics", file, self.folder / "prometheus"]
        run(program("promtool"), *backfill)

    def api(self, route, **parameters):
        status, text = http_get(
            self.ports["prometheus"], f"/api/v1/{route}?{urlencode(parameters)}"
        )
        assert status == 200, f"{parameters}: {text}"
        return json.loads(text)["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(encoding="utf-8", errors="replace")

    def wait_until(self, condition, timeout=240):
        """Fails at once, with its log, if a service has ended."""

        def check():
            for name, process in self._processes.items():
                assert process.poll() is None, f"{name} ended:\n{self.log(name)}"
            return condition()

        return wait_until(check, timeout)

    def wait_until_ready(self, name, route="/readyz"):
        self.wait_until(lambda: http_get(self.ports[name], route)[0] == 200)

    def _environment(self, name):
        shipped = self._services[name].get("environment", {})
        local = {key: value.replace("0.0.0.0", "127.0.0.1") for key, value in shipped.items()}
        return os.environ | local | self._variables

    def _target(self, *names):
        return {"static_configs": [{"targets": [f"127.0.0.1:{self.ports[n]}" for n in names]}]}

    def _monitor(self, name, path, config, storage_flag, *more):
        file = self.folder / f"{name}.yml"
        file.write_text(json.dumps(config), encoding="utf-8")
        options = dict(option.split("=", 1) for option in self._services[name]["command"]) | {
            "--config.file": file,
            storage_flag: self.folder / name,
            "--web.listen-address": f"127.0.0.1:{self.ports[name]}",
            "--web.external-url": f"http://127.0.0.1:{self.ports[name]}",
        }
        assert name != "alertmanager" or options["--cluster.listen-address"] == ""
        command = [path, *(f"{flag}={value}" for flag, value in options.items()), *more]
        self._launch(name, command, self._environment(name))
        self.wait_until_ready(name, "/-/ready")

    def _launch(self, name, command, environment):
        with (self.folder / f"{name}.log").open("wb") as log:
            process = self._processes[name] = subprocess.Popen(
                list(map(str, command)),
                cwd=DEPLOY / "image",
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

        @self.callback
        def kill():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start_webhook(self):
        received = {"/": self.notifications, "/slack": self.slack_messages}

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                received[self.path].append(json.loads(body))
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b"ok")

        server = self.enter_context(HTTPServer(("127.0.0.1", 0), Receiver))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"
