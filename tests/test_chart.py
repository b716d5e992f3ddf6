"""The Helm chart, its alerts and its dashboard. tests/check_kubernetes.py has the slower tests."""

import re
import shutil
import subprocess
from importlib.metadata import version

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.chart import (
    ALERTS,
    CHART,
    KEY,
    LEAST,
    SCALED,
    HelmError,
    Pod,
    alert_rules,
    dashboard_targets,
    do_one_of_everything,
    installed,
    of_kind,
    render,
    scaling_queries,
)
from tests.processes import require

SCRAPE_LABELS = {"job", "instance", "component"}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("chart")) as running:
        do_one_of_everything(running)
        yield running


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version("mien")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"secret": {"MIEN_REDIS_URL": "redis://127.0.0.1"}}, "secret.tenants"),
        ({"env": {"MIEN_TENANTS": ""}}, "env.MIEN_TENANTS"),
        ({"env": {"MIEN_API_KEYS": "in-plain-sight"}}, "env.MIEN_API_KEYS"),
        ({"existingSecret": "mine"}, "not both"),
        ({"storageUrl": ""}, "storageUrl"),
        ({"monitoring": SCALED["monitoring"]}, "MIEN_METRICS_KEY"),
        ({"autoscaling": SCALED["autoscaling"]}, "monitoring.enabled"),
        ({"live": {"replica": 3}}, "replica"),
    ],
)
def test_values_that_are_unsafe_incomplete_or_misspelt_are_refused(change, words):
    with pytest.raises(HelmError, match=words):
        render(LEAST | change)


def test_a_pod_does_not_start_from_a_secret_that_has_no_keys():
    manifests = render(LEAST)
    manifests["Secret", "mien"]["data"]["tenants"] = ""
    with pytest.raises(AssertionError, match="has no tenant"), Pod(manifests, "live"):
        pass


def test_numbers_reach_a_pod_in_full_and_it_outlasts_its_drain():
    pod = Pod(render(LEAST | {"env": {"MIEN_MAX_VIDEO_BYTES": 10**10}, "drainSeconds": 120}), "live")
    variables = pod.environment()
    shutil.rmtree(pod.folder)
    assert (variables["MIEN_MAX_VIDEO_BYTES"], variables["MIEN_DRAIN_S"]) == ("10000000000", "120")
    leaving_s = pod.container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod.template["spec"]["terminationGracePeriodSeconds"] > leaving_s + 120 + 2


def test_pods_pass_their_probes_and_answer_nothing_else_without_a_key(release):
    for pod in (release.live, release.jobs):
        stranger = pod.as_caller("wrong")
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert stranger.http.get(pod.container[probe]["httpGet"]["path"]).status_code == 200
        assert {stranger.http.get(path).status_code for path in ("/v1/models", "/metrics")} == {401}


def test_the_service_leads_to_the_api_and_jobs_run_elsewhere(release):
    (service,) = of_kind(release.manifests, "Service")
    for pod, is_live in ((release.live, True), (release.jobs, False)):
        assert (service["spec"]["selector"].items() <= pod.template["metadata"]["labels"].items()) == is_live
        assert pod.as_caller(KEY).http.get("/v1/models").is_success == is_live
        assert pod.metric("mien_jobs_ended_total", status="done") == (not is_live)


def test_every_metric_label_and_value_that_is_named_exists(release):
    manifests, texts = (
        release.manifests,
        (pod.http.get("/metrics").text for pod in (release.live, release.jobs)),
    )
    samples = [s for text in texts for family in text_string_to_metric_families(text) for s in family.samples]
    uses = [
        *((query, "") for query in scaling_queries(manifests).values()),
        *((rule["expr"], rule["annotations"]["summary"]) for rule in alert_rules(manifests)),
        *((target["expr"], target["legendFormat"]) for target in dashboard_targets(manifests)),
    ]
    for query, caption in uses:
        selectors, labels = re.findall(r"\b(mien_\w+)(?:\{(.*?)\})?", query), set(SCRAPE_LABELS)
        assert selectors or query.startswith("up{"), query
        for name, matchers in selectors:
            wanted = {
                pair for pair in re.findall(r'(\w+)\W+"(.*?)"', matchers) if pair[0] not in SCRAPE_LABELS
            }
            found = [each.labels for each in samples if each.name == name and wanted <= each.labels.items()]
            assert found, query
            labels.update(*found)
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", query)))
        assert {*grouped, *re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", caption)} <= labels, query


BUSY, OVERLOADED = (
    'mien_busy_seconds_total{work="loop"}',
    'mien_errors_total{code="overloaded",tenant="shop"}',
)
DONE, FAILED = (f'mien_jobs_ended_total{{status="{status}",tenant="shop"}}' for status in ("done", "failed"))
UNFINISHED, LAG = 'mien_jobs_unfinished{tenant="shop"}', 'mien_webhook_lag_seconds{tenant="shop"}'
DROPPED = 'mien_webhooks_total{outcome="dropped",tenant="shop"}'

HEALTHY = {
    "up{}": "1x10 0 0 1x17",
    "mien_workers{}": "2x30",
    "mien_store_up{}": "1x29 0",
    "mien_store_memory_ratio{}": "0.7x30",
    "mien_rollbacks_total{}": "0 1x29",
    BUSY: "0+90x30",
    'mien_busy_seconds_total{work="threads"}': "0+120x30",
    OVERLOADED: "0+30x30",
    'mien_errors_total{code="invalid_image",tenant="shop"}': "0+600x30",
    UNFINISHED: "5x30",
    "mien_jobs_running{}": "1x25 0x4",
    DONE: "0+2x30",
    FAILED: "0+1x30",
    LAG: "200x30",
    DROPPED: "_ 1x29",
}
"""A sample a minute, in promtool's notation: half an hour that is near each threshold, with brief faults."""
FAULTS = [
    (None, {}),
    (None, {DONE: "0x30", FAILED: "0x28 1 2"}),
    (None, {UNFINISHED: "0x30", "mien_jobs_running{}": "0x30"}),
    ("MienAbsent", {"mien_workers{}": "2x10"}),
    ("MienReplicaDown", {"up{}": "1x20 0x9"}),
    ("MienStoreDown", {"mien_store_up{}": "1x27 0x2"}),
    ("MienStoreNearlyFull", {"mien_store_memory_ratio{}": "0.85x30"}),
    ("MienSessionsRolledBack", {"mien_rollbacks_total{}": "0x25 1x4"}),
    ("MienReplicaBusy", {BUSY: "0+110x30"}),
    ("MienOverloaded", {OVERLOADED: "0+120x30"}),
    ("MienJobsStalled", {"mien_jobs_running{}": "1x15 0x14"}),
    ("MienJobsFailing", {FAILED: "0+3x30"}),
    ("MienWebhooksLate", {LAG: "0+60x30"}),
    ("MienWebhooksDropped", {DROPPED: "1x25 2x4"}),
    ("MienWebhooksDropped", {DROPPED: "_x25 1x5"}),
]


def test_each_alert_fires_for_its_own_fault_alone(tmp_path):
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == {alert for alert, _ in FAULTS if alert}
    tests = [
        {
            "name": f"{alert}: {change}",
            "interval": "1m",
            "input_series": [
                {"series": series.replace("{", '{job="faces/mien",instance="a",'), "values": values}
                for series, values in (HEALTHY | change).items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "30m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, change in FAULTS
    ]
    (path := tmp_path / "tests.yaml").write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": tests}))
    done = subprocess.run([require("promtool"), "test", "rules", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
