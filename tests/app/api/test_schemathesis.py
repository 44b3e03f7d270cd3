"""Generated requests get no server error, and no reply that the OpenAPI document does not describe.

For a deep run, on both databases: FUZZ_EXAMPLES=50 FUZZ_SEED=2 pytest tests/app/api/test_schemathesis.py
"""

import os
import re
import zlib
from collections import defaultdict

import pytest
import schemathesis
from schemathesis.engine import events, from_schema

from tests.support.furnished import furnished
from tests.support.studies import MULTIPART, body_of

DEEP = "FUZZ_EXAMPLES" in os.environ
CHECKS = [
    "not_a_server_error",
    *(f"{part}_conformance" for part in ("status_code", "content_type", "response_headers", "response_schema")),
]
CONFIG = {
    "seed": int(os.environ.get("FUZZ_SEED", 1)),
    "request-timeout": 120,
    "suppress-health-check": ["all"],
    "generation": {
        "max-examples": int(os.environ.get("FUZZ_EXAMPLES", 3)),
        "database": "none",
        "no-shrink": True,
        "with-security-parameters": False,
    },
    "checks": {"enabled": False} | {name: {"enabled": True} for name in CHECKS},
    "phases": {
        "coverage": {"enabled": DEEP, "unexpected-methods": [], "operation-ordering": "none"},
        "fuzzing": {"operation-ordering": "none"},
        "stateful": {"enabled": False},
    },
}
# The server would connect to the generated host.
LEFT_OUT = {("post", "/api/v1/admin/destinations"), ("put", "/api/v1/admin/destinations/{destination_id}")}
# Values that a database cannot hold, which are worth more than a real id.
UNSTORABLE = re.compile(r"^-?\d{11,}$|\x00|%00")


@schemathesis.serializer("multipart/related")
def as_one_part(context, content):
    return body_of(content if isinstance(content, bytes) else ascii(content).encode())


def in_order(document):
    """What signs, moves or deletes a thing comes after all else that needs it."""

    def lateness(path):
        ending = [path.endswith(each) for each in ("/erasure", "/addenda", "/signature", "/filing")]
        return ending, "delete" in paths[path] and 100 - path.count("/")

    paths = {
        path: {method: operation for method, operation in methods.items() if (method, path) not in LEFT_OUT}
        for path, methods in document["paths"].items()
    }
    return document | {"paths": {path: paths[path] for path in sorted(paths, key=lateness)}}


def run_schemathesis(installation):
    """Yields the engine's events. Its pytest plugin does not work with this pytest."""
    config = schemathesis.Config.from_dict(CONFIG | {"base-url": installation.url, "headers": installation.headers})
    schema = schemathesis.openapi.from_dict(in_order(installation.app.openapi()), config=config)

    @schemathesis.hook
    def before_call(context, case, kwargs):
        """Made-up ids would never get past the first lookup, so three requests in four are given real ones."""
        parts = [part for part in (case.path_parameters, case.query, case.body) if isinstance(part, dict)]
        if zlib.crc32(ascii(parts).encode()) % 4:
            for part in parts:
                for name in [name for name, value in part.items() if not UNSTORABLE.search(str(value))]:
                    part[name] = installation.real_value(name, case.path, part[name])
        if "wait" in case.query:
            case.query["wait"] = 0
        if case.media_type == "multipart/related":
            case.headers.update(MULTIPART)

    try:
        yield from from_schema(schema).execute()
    finally:
        schemathesis.hooks.unregister(before_call)


def faults_in(event):
    if isinstance(event, events.NonFatalError):
        yield f"{event.label}: {event.value!r}"
    elif isinstance(event, events.ScenarioFinished):
        failed = (check.failure_info for checks in event.recorder.checks.values() for check in checks)
        yield from (f"{each.failure}\n{each.code_sample[:1500]}" for each in failed if each)


# PostgreSQL is the stricter about text and numbers.
@pytest.mark.parametrize("database_url", ["postgresql", "sqlite"] if DEEP else ["postgresql"], indirect=True)
def test_every_reply_is_as_documented(tmp_path_factory, database_url, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    faults, statuses = 0, defaultdict(list)
    with furnished(tmp_path_factory, database_url) as installation:
        for event in run_schemathesis(installation):
            for fault in faults_in(event):
                faults += 1
                print(f"FAULT: {fault}", flush=True)
            if isinstance(event, events.ScenarioFinished):
                calls = event.recorder.interactions.values()
                statuses[event.label] += [call.response.status_code for call in calls if call.response]

    succeeded = [label for label, seen in statuses.items() if min(seen, default=500) < 300]
    print(f"{sum(map(len, statuses.values()))} requests to {len(statuses)} operations; {len(succeeded)} succeeded")
    assert not faults
    assert len(succeeded) > len(statuses) / 2 > 50
