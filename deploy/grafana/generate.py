"""Writes the dashboards: `python deploy/grafana/generate.py`. Edit them here, not in the JSON."""

import json
import re
from pathlib import Path

FOLDER = Path(__file__).parent / "dashboards"
SOURCE = {"type": "prometheus", "uid": "${source}"}


def series(name, *matchers):
    labels = ", ".join(['model=~"$model"', *matchers])
    return f"ebbnet_{name}{{{labels}}}"


def rate(name, by="model", *matchers):
    return f"sum by ({by}) (rate({series(name, *matchers)}[$__rate_interval]))"


def total(name, by="model"):
    return f"sum by ({by}) ({series(name)})"


def recorded(name):
    return f'{name}{{model=~"$model"}}'


def quantiles(name):
    buckets = rate(f"{name}_seconds_bucket", "model, le")
    return {
        f"{{model}} {share:.0%}": f"histogram_quantile({share}, {buckets})" for share in (0.5, 0.99)
    }


def mean(sums, counts, by="model"):
    return f"{rate(sums, by)} / {rate(counts, by)}"


def by_target(name):
    by = "model, variable"
    return by_variable(mean(f"score_target_{name}_total", "score_target_cases_total", by))


def ten(end, combine, expression):
    return by_variable(f"{end}k(10, {combine} by (model, variable) ({expression}))")


def by_daemon(expression):
    return {"{instance}": f"{expression} and on (job, instance) ebbnet_ready"}


def by_variable(expression):
    return {"{model} {variable}": expression}


# By dashboard and panel: the unit, and the queries by their legends.
DASHBOARDS = {
    "Learning and drift": {
        "Cases a second": ("short", {"{model} {outcome}": rate("cases_total", "model, outcome")}),
        "Log loss a case, in nats": (
            "short",
            {"{model}": mean("score_log_loss_total", "score_cases_total")},
        ),
        "Gain over the frozen baseline, in nats a case": (
            "short",
            {"{model}": recorded("model:ebbnet_gain_over_baseline:mean1h")},
        ),
        "Alarms in the last hour": (
            "short",
            ten("top", "sum", f"round(increase({series('drift_alarms_total')}[1h]))"),
        ),
        "Tables furthest from their start": ("short", ten("top", "max", series("drift_distance"))),
        "Tables with the smallest sample size": (
            "short",
            ten("bottom", "min", series("drift_sample_size")),
        ),
        "Targets: log loss": ("short", by_target("log_loss")),
        "Targets: accuracy": ("percentunit", by_target("correct")),
    },
    "Queries": {
        "Queries a second": ("short", {"{model}": rate("query_duration_seconds_count")}),
        "Time to reply": ("s", quantiles("query_duration")),
        "Deadlines missed": (
            "percentunit",
            {"{model}": recorded("model:ebbnet_query_deadline_misses:ratio_rate5m")},
        ),
        "Exact answers": (
            "percentunit",
            {
                "{model}": rate("query_answers_total", "model", 'exact="true"')
                + f" / {rate('query_answers_total')}"
            },
        ),
        "Errors a second": ("short", {"{model} {code}": rate("query_errors_total", "model, code")}),
        "Cases in the version that answers": ("short", {"{model}": total("version_cases")}),
    },
    "Operations": {
        "Ready": ("bool", {"{instance}": "ebbnet_ready"}),
        "Incidents in the last hour": (
            "short",
            {"{kind}": "round(sum by (kind) (increase(ebbnet_incidents_total[1h])))"},
        ),
        "Waiting": (
            "short",
            {
                "{model} messages at the broker": total("consumer_lag"),
                "{model} cases in the journal": total("backlog_cases"),
            },
        ),
        "Rejects a second": ("short", {"{model} {code}": rate("rejects_total", "model, code")}),
        "Time to commit a batch": ("s", quantiles("journal_commit_duration")),
        "State on disk": ("bytes", {"{model}": total("state_bytes")}),
        "Memory": ("bytes", by_daemon("process_resident_memory_bytes")),
        "Cores in use": ("short", by_daemon("rate(process_cpu_seconds_total[$__rate_interval])")),
    },
}

VARIABLES = [
    {"name": "source", "label": "Source", "type": "datasource", "query": "prometheus"},
    {
        "name": "model",
        "label": "Model",
        "type": "query",
        "datasource": SOURCE,
        "query": "label_values(ebbnet_version, model)",
        "refresh": 2,
        "multi": True,
        "includeAll": True,
    },
]


def panel(number, title, unit, queries):
    targets = [
        {"refId": "ABCD"[at], "expr": query, "legendFormat": re.sub(r"{\w+}", r"{\g<0>}", legend)}
        for at, (legend, query) in enumerate(queries.items())
    ]
    return {
        "id": number + 1,
        "type": "timeseries",
        "title": title,
        "datasource": SOURCE,
        "gridPos": {"x": 12 * (number % 2), "y": 8 * (number // 2), "w": 12, "h": 8},
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "targets": targets,
    }


def files():
    """Each dashboard's path and text."""
    for title, panels in DASHBOARDS.items():
        name = title.split()[0].lower()
        dashboard = {
            "uid": f"ebbnet-{name}",
            "title": f"ebbnet: {title}",
            "tags": ["ebbnet"],
            "schemaVersion": 39,
            "refresh": "10s",
            "time": {"from": "now-1h", "to": "now"},
            "links": [{"type": "dashboards", "tags": ["ebbnet"], "includeVars": True}],
            "templating": {"list": VARIABLES},
            "panels": [panel(at, name, *parts) for at, (name, parts) in enumerate(panels.items())],
        }
        yield FOLDER / f"{name}.json", json.dumps(dashboard, indent=1) + "\n"


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
