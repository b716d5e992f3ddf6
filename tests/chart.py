"""The Helm chart's output, and its pods as plain processes."""

import base64
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

import mien
from mien.errors import NoFaceError
from tests.backend import SECRET, Receiver
from tests.faces import SMILING, jpeg, story, write_video
from tests.processes import RedisServer, S3Server, Server, exchange, require, wait_until

ROOT = Path(__file__).parents[1]
CHART = ROOT / "deploy/helm/mien"
ALERTS = CHART / "monitoring/alerts.yaml"
KEY, METRICS_KEY = "shop-key", "metrics-key"

LEAST = {
    "image": {"repository": "registry.example/mien"},
    "storageUrl": "s3://videos/mien",
    "secret": {"tenants": f'[shop]\nkeys = ["{KEY}"]\n', "MIEN_REDIS_URL": "redis://127.0.0.1:6379"},
}
SCALED = {
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    "autoscaling": {"enabled": True, "prometheusUrl": "http://prometheus.example:9090"},
}


class HelmError(Exception):
    pass


def render(values, release="mien"):
    """The manifests, by their kind and name."""
    command = [require("helm"), "template", release, CHART, "--namespace", "faces", "--values", "-"]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if done.returncode:
        raise HelmError(done.stderr)
    return {
        (each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each
    }


def of_kind(manifests, kind):
    return [each for each in manifests.values() if each["kind"] == kind]


def dashboard_targets(manifests):
    dashboard = json.loads(manifests["ConfigMap", "mien-dashboard"]["data"]["mien.json"])
    return [target for panel in dashboard["panels"] for target in panel["targets"]]


def alert_rules(manifests):
    return [
        rule for group in manifests["PrometheusRule", "mien"]["spec"]["groups"] for rule in group["rules"]
    ]


def scaling_queries(manifests):
    triggers = (
        trigger for each in of_kind(manifests, "ScaledObject") for trigger in each["spec"]["triggers"]
    )
    return {trigger["name"]: trigger["metadata"]["query"] for trigger in triggers}


class Pod(Server):
    """`mien serve` with the variables and the secret files that a Deployment gives its container."""

    def __init__(self, manifests, component):
        super().__init__()
        self.template = manifests["Deployment", f"mien-{component}"]["spec"]["template"]
        (self.container,) = self.template["spec"]["containers"]
        self._secrets = {
            (secret["metadata"]["name"], key): base64.b64decode(value).decode()
            for secret in of_kind(manifests, "Secret")
            for key, value in secret["data"].items()
        }
        self.http.headers["Authorization"] = f"Bearer {METRICS_KEY}"

    def environment(self):
        files = self._mount_secrets()
        given = {variable["name"]: self._value_of(variable) for variable in self.container["env"]}
        inherited = {name: value for name, value in super().environment().items() if "AWS_" not in name}
        return inherited | {name: files.get(value, value) for name, value in given.items() if value}

    def _value_of(self, variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        place = source["name"], source["key"]
        return self._secrets.get(place) if source["optional"] else self._secrets[place]

    def _mount_secrets(self):
        """Where each file is here, by where the container sees it."""
        folders, files = {mount["name"]: mount["mountPath"] for mount in self.container["volumeMounts"]}, {}
        for volume in self.template["spec"]["volumes"]:
            for item in volume.get("secret", {}).get("items", []):
                path = self.folder / item["path"]
                path.write_text(self._secrets[volume["secret"]["secretName"], item["key"]])
                files[f"{folders[volume['name']]}/{item['path']}"] = str(path)
        return files


class Release(NamedTuple):
    manifests: dict
    live: Pod
    jobs: Pod
    redis: RedisServer
    receiver: Receiver
    video: Path


@contextmanager
def installed(folder):
    """A pod of each kind, on a bucket, and on a Redis whose user has only the rights that the guide names."""
    (rights,) = re.findall(r"`(~mien:[^`]*)`", (ROOT / "docs/deployment.md").read_text())
    users = ("--user", "default", "off", "--user", "mien", "on", ">password", *rights.split())
    with S3Server() as s3, RedisServer(*users) as redis, Receiver() as receiver:
        webhook = f'webhook_url = "{receiver.settings["webhook_url"]}"\nwebhook_secret = "{SECRET}"\n'
        secret = {name: value for name, value in s3.variables.items() if "KEY" in name} | {
            "tenants": f"{LEAST['secret']['tenants']}{webhook}max_streams = 1\n",
            "MIEN_REDIS_URL": redis.url.replace("//", "//mien:password@"),
            "MIEN_METRICS_KEY": METRICS_KEY,
        }
        env = {name: value for name, value in s3.variables.items() if name not in secret}
        manifests = render(LEAST | SCALED | {"secret": secret, "env": env})
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            starting = pool.map(stack.enter_context, [Pod(manifests, "live"), Pod(manifests, "jobs")])
            video = write_video(folder / "clip.mp4", story((SMILING, 5)))
            live, jobs = starting
            yield Release(manifests, live, jobs, redis, receiver, video)


def do_one_of_everything(release):
    """A series with labels appears only once the thing that it counts has happened."""
    live, receiver, shop = release.live, release.receiver, release.live.as_caller(KEY)
    for receiver.status, outcome in ((410, "dropped"), (204, "delivered")):
        before, session = live.metric("mien_webhooks_total", outcome=outcome), shop.session()
        with shop.stream(session) as stream:
            exchange(stream, jpeg(SMILING))
            surplus = shop.http.get(f"/v1/sessions/{session}/events", headers={"Accept": "text/event-stream"})
            assert surplus.json()["code"] == "overloaded"
        wait_until(lambda o=outcome, before=before: live.metric("mien_webhooks_total", outcome=o) > before)
        wait_until(lambda: not live.metric("mien_open_streams"))
    with mien.Client(live.url, api_key=KEY) as client:
        good, bad = (client.submit_job(release.video, baseline_from=each) for each in (None, jpeg()))
        assert good.wait().frame_count == 5
        with pytest.raises(NoFaceError):
            bad.wait()
