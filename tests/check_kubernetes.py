"""The chart before a real kube-apiserver, and its queries in a real Prometheus: `make check-kubernetes`."""

import re
import secrets
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

import mien
from tests.chart import (
    ALERTS,
    KEY,
    LEAST,
    METRICS_KEY,
    ROOT,
    SCALED,
    alert_rules,
    dashboard_targets,
    do_one_of_everything,
    installed,
    render,
    scaling_queries,
)
from tests.processes import Process, free_port, require, wait_until

EVERYTHING = SCALED | {
    "image": {"repository": "registry.example/mien", "tag": "1", "pullSecrets": [{"name": "registry"}]},
    "storageUrl": "file:///storage",
    "existingSecret": "mine",
    "env": {"MIEN_MAX_VIDEO_BYTES": 10**10, "AWS_ALLOW_HTTP": True, "MIEN_ROOT_PATH": "/mien"},
    "jobs": {"replicas": 0, "nodeSelector": {"pool": "spot"}, "tolerations": [{"operator": "Exists"}]},
    "serviceAccountName": "mien",
    "volumes": [{"name": "storage", "persistentVolumeClaim": {"claimName": "storage"}}],
    "volumeMounts": [{"name": "storage", "mountPath": "/storage"}],
    "ingress": {
        "host": "mien.example",
        "className": "haproxy",
        "tlsSecret": "tls",
        "annotations": {"a": "1"},
    },
}
GUIDES_VALUES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)


class Etcd(Process):
    def command(self):
        clients, peers = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        return [
            *(require("etcd"), f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
            f"--initial-cluster=default={peers}",
        ]


class ApiServer(Process):
    def __init__(self, etcd):
        super().__init__()
        self._etcd, token = etcd, secrets.token_hex(16)
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        subprocess.run([require("openssl"), "genrsa", "-out", self.folder / "key"], check=True)
        self._access = [
            *(f"--server=https://127.0.0.1:{self.port}", f"--token={token}", "--kubeconfig=/dev/null"),
            *(f"--certificate-authority={self.folder}/apiserver.crt", f"--cache-dir={self.folder}"),
        ]

    def command(self):
        return [
            *(require("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{self._etcd.port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--cert-dir=."),
            *("--token-auth-file=tokens", "--service-account-issuer=https://cluster.example"),
            *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
        ]

    def is_up(self):
        return super().is_up() and self.kubectl("get", "--raw", "/readyz").returncode == 0

    def stop(self):
        if self.process:
            self.kill()

    def kubectl(self, *arguments, given=""):
        command = [require("kubectl"), *self._access, *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True)

    def refusal(self, manifests):
        """Empty if they are all accepted without a warning."""
        strictly = ("--validate=strict", "--warnings-as-errors", "--dry-run=server", "--namespace=faces")
        done = self.kubectl("create", *strictly, "-f", "-", given=yaml.dump_all(manifests.values()))
        return done.stderr or done.returncode or ""


@pytest.fixture(scope="module")
def cluster():
    with Etcd() as etcd, ApiServer(etcd) as server:
        for command in (
            ("create", "-f", Path(__file__).with_name("kubernetes.yaml")),
            ("wait", "--for=condition=established", "crd", "--all"),
        ):
            done = server.kubectl(*command)
            assert done.returncode == 0, done.stderr
        yield server


@pytest.mark.parametrize(
    ("release", "values"),
    [
        ("mien", LEAST),
        ("a" * 53, LEAST | SCALED | {"secret": LEAST["secret"] | {"MIEN_METRICS_KEY": METRICS_KEY}}),
        ("2027", EVERYTHING),
        ("mien", yaml.safe_load("".join(GUIDES_VALUES))),
    ],
    ids=["least", "scaled, with the longest name", "everything", "the guide's"],
)
def test_the_api_server_accepts_the_chart(cluster, release, values):
    assert cluster.refusal(render(values, release)) == ""


def test_it_would_refuse_an_unknown_field_or_a_pod_with_privileges(cluster):
    manifests = render(EVERYTHING)
    manifests["ScaledObject", "mien-live"]["spec"]["minReplicas"] = 1
    del manifests["Deployment", "mien-live"]["spec"]["template"]["spec"]["securityContext"]
    refusal = cluster.refusal(manifests)
    assert 'unknown field "spec.minReplicas"' in refusal and "would violate PodSecurity" in refusal


class Prometheus(Process):
    """It scrapes the pods with the PodMonitor's relabelling, but more often."""

    def __init__(self, release):
        super().__init__()
        (endpoint,) = release.manifests["PodMonitor", "mien"]["spec"]["podMetricsEndpoints"]
        targets = [
            {
                "targets": [f"127.0.0.1:{pod.port}"],
                "labels": {
                    "__meta_kubernetes_pod_label_" + re.sub(r"\W", "_", name): value
                    for name, value in pod.template["metadata"]["labels"].items()
                },
            }
            for pod in (release.live, release.jobs)
        ]
        scraping = {
            "job_name": "pods",
            "authorization": {"credentials": METRICS_KEY},
            "static_configs": targets,
            "relabel_configs": [
                {key.replace("Label", "_label"): value for key, value in rule.items()}
                for rule in endpoint["relabelings"]
            ],
        }
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [scraping],
        }
        (self.folder / "prometheus.yml").write_text(yaml.dump(configuration))

    def command(self):
        place = ("--config.file=prometheus.yml", "--storage.tsdb.path=data")
        return [require("prometheus"), *place, f"--web.listen-address=127.0.0.1:{self.port}"]

    def is_up(self):
        return super().is_up() and httpx.get(f"http://127.0.0.1:{self.port}/-/ready").is_success

    def values(self, query):
        query = query.replace("$job", "faces/mien").replace("$__rate_interval", "5m")
        reply = httpx.get(f"http://127.0.0.1:{self.port}/api/v1/query", params={"query": query}, timeout=30)
        assert reply.is_success, reply.text
        return [float(series["value"][1]) for series in reply.json()["data"]["result"]]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("chart")) as running:
        yield running


@pytest.fixture(scope="module")
def prometheus(release):
    with Prometheus(release) as running:
        wait_until(lambda: running.values("sum(up)") == [2])
        # Twice, with a scrape between, since a rate needs a series that was there before it rose.
        for count in (1, 2):
            do_one_of_everything(release)
            wait_until(lambda count=count: running.values("sum(mien_jobs_ended_total)") == [2 * count])
        yield running


def test_every_query_of_the_dashboard_has_a_number_to_show(release, prometheus):
    for target in dashboard_targets(release.manifests):
        assert any(value >= 0 for value in prometheus.values(target["expr"])), target["expr"]


def test_the_autoscalers_see_each_stream_and_job_once(release, prometheus):
    queries, shop = scaling_queries(release.manifests), release.live.as_caller(KEY)
    (busy,) = prometheus.values(queries["busy"])
    assert 0 < busy < 1
    with shop.stream(shop.session()):
        wait_until(lambda: prometheus.values(queries["streams"]) == [1])
    with mien.Client(shop.url, api_key=KEY) as client:
        release.jobs.stop()
        jobs = [client.submit_job(release.video) for _ in range(3)]
        wait_until(lambda: prometheus.values(queries["unfinished"]) == [3])
        wait_until(lambda: prometheus.values('ALERTS{alertname="MienJobsStalled"}'))
        release.jobs.start()
        for job in jobs:
            job.wait()
    wait_until(lambda: prometheus.values(queries["unfinished"]) == [0])


def test_alerts_follow_what_really_happened(release, prometheus):
    def holding():
        return {rule["alert"] for rule in alert_rules(release.manifests) if prometheus.values(rule["expr"])}

    wait_until(lambda: holding() == {"MienWebhooksDropped"})
    with release.redis.paused():
        wait_until(lambda: "MienStoreDown" in holding())
