"""What the simulated agents get up to."""

from collections.abc import Callable

from aep_tui.feeds.demo.actor import Actor, Story

_ALLOW_OR_DENY = [{"id": "allow", "label": "Allow"}, {"id": "deny", "label": "Deny"}]
_LOGIN_TEST = """def test_login(client, clock):
    token = issue_token("ada", ttl=1)
    response = client.get("/me", headers=bearer(token))
    assert response.status_code == 200
"""
_PYTEST_FAILURE = """tests/test_login.py::test_login FAILED

>       assert response.status_code == 200
E       assert 401 == 200

1 failed, 11 passed in 2.04s"""


def flaky_test(actor: Actor) -> Story:
    actor.begin("fix the flaky login test")
    actor.start_run("find out why it fails")
    yield from actor.call("Grep", 0.1, "tests/test_login.py:14", pattern="def test_login")
    yield from actor.call("Bash", 6, "passed 17 of 20", command="pytest --count 20 -k login")
    yield from actor.call("Bash", 0.3, "9c1e2af shorten token life", command="git log -3 -- auth/")
    yield 4
    actor.finish_run("The token can expire between being issued and being used.", 18_400)
    yield 9
    actor.start_run("fix it and run the suite")
    yield from actor.call("Read", 0.012, _LOGIN_TEST, file_path="tests/test_login.py")
    yield from actor.call(
        "Bash",
        2.1,
        _PYTEST_FAILURE,
        "AssertionError: 401 != 200",
        command="pytest tests/test_login.py",
    )
    steps = [
        ("Grep", 1.5, "ttl=", "auth/tokens.py:22\ntests/test_login.py:15"),
        ("Read", 2.0, "auth/tokens.py", "def issue_token(user, ttl=3600):\n    ...\n"),
    ]
    yield from actor.delegate("Explore", "find every use of ttl", steps)
    yield from actor.call(
        "Edit",
        0.04,
        "1 replacement",
        file_path="tests/test_login.py",
        old_string='    token = issue_token("ada", ttl=1)',
        new_string='    clock.freeze()\n    token = issue_token("ada", ttl=1)',
    )
    yield 1.5
    call = actor.request("Bash", {"command": "rm -rf build/"})
    prompt = "A stale build is shadowing the fix. Delete it?"
    answer = yield from actor.ask(
        {"kind": "permission", "prompt": prompt, "options": _ALLOW_OR_DENY}, call
    )
    if answer.get("option") == "allow":
        yield 0.4
        actor.complete(call, "removed 214 files")
        command = "pytest"
    else:
        actor.deny(call, "user_setting", answer.get("text") or "not allowed")
        actor.emit("progress.status", {"message": "leaving build/ alone, and ignoring it instead"})
        command = "pytest --ignore build"
    yield from actor.call("Bash", 7, "212 passed in 6.81s", command=command)
    yield 2
    actor.finish_run("The test now freezes the clock. All 212 pass.", 31_200)
    yield 20
    actor.end()


def bump_dependencies(actor: Actor) -> Story:
    actor.begin("bump dependencies")
    actor.start_run("update everything with a minor release")
    yield from actor.call("shell", 8, "14 packages are outdated", command="npm outdated")
    yield from actor.call("shell", 41, "changed 14 packages", command="npm update")
    actor.deny(actor.request("shell", {"command": "npm publish"}), "policy", "never publish")
    yield from actor.call("shell", 63, "1,408 passing", command="npm test")
    actor.finish_run("14 packages updated; the tests pass.", 74_000)
    actor.end()


def nightly_report(actor: Actor) -> Story:
    actor.begin("nightly usage report")
    actor.start_run("summarise yesterday's usage")
    yield from actor.call("sql", 3.4, "48,211 rows", query="select * from usage where day = :day")
    yield 1
    call = actor.request("upload", {"url": "https://reports.example/usage"})
    yield 30
    failed = actor.complete(call, error="timed out after 30 s")
    actor.end_run("run.failed", {"reason": "the upload timed out"}, failed)
    actor.end("error")


def refund(actor: Actor) -> Story:
    actor.begin("refund for order 7731")
    actor.start_run("a customer was charged twice")
    yield from actor.call("lookup", 0.8, "2 charges of 49.00 EUR", query="order 7731")
    yield from actor.call("lookup", 9, "no earlier refunds", query="refunds for order 7731")
    yield 4
    prompt = "I will refund the second charge. What should the customer be told?"
    answer = yield from actor.ask({"kind": "input", "prompt": prompt})
    note = answer.get("text", "We are sorry: the second charge has been refunded.")
    yield from actor.call("refund", 1.9, "refunded", description="49.00 EUR to order 7731")
    yield from actor.call("email", 0.6, "sent", subject=note)
    actor.finish_run("Refunded, and the customer has been told.", 5_300)
    actor.end()


def deploy(actor: Actor) -> Story:
    actor.begin("deploy the search service")
    actor.start_run("ship the release")
    yield from actor.call("build", 12, "search:4.2.0", command="make image")
    regions = [{"id": name, "label": name} for name in ("us-east", "eu-west", "ap-south")]
    fields = [
        {
            "id": "regions",
            "type": "select",
            "label": "Regions",
            "multi": True,
            "choices": regions,
            "required": True,
        },
        {"id": "replicas", "type": "number", "label": "Replicas", "min": 1, "max": 20},
        {"id": "canary", "type": "boolean", "label": "Canary first"},
        {"id": "note", "type": "string", "label": "Release note"},
    ]
    answer = yield from actor.ask(
        {"kind": "form", "prompt": "Where should 4.2.0 go?", "fields": fields}
    )
    if not answer:
        actor.end_run("run.cancelled", {"by": "policy", "reason": "nobody chose a region"})
    else:
        values = answer["values"]
        for region in values["regions"]:
            command = f"rollout --region {region} --replicas {values.get('replicas', 3)}"
            yield from actor.call("deploy", 4, "healthy", command=command)
        actor.finish_run("4.2.0 is live.", 9_100)
    actor.end()


def review(actor: Actor) -> Story:
    actor.begin("review the cache rewrite")
    actor.start_run("read every changed file")
    names = ["store", "evict", "keys", "clock", "metrics", "shard"]
    for done, name in enumerate(names, 1):
        yield from actor.call("read_file", 2.5 + done % 3, "…", path=f"cache/{name}.go")
        if done == len(names) // 2:
            actor.emit("progress.status", {"message": "two findings so far", "percent": 50})
    actor.finish_run("Eviction holds the lock while it logs.", 52_000)
    actor.end()


Casting = tuple[str, str, Callable[[Actor], Story]]
"""A host, an agent and its story."""

OPENING: list[tuple[float, float, Casting]] = [
    (0, 420, ("host-b", "codex", bump_dependencies)),
    (0, 200, ("host-c", "reporter", nightly_report)),
    (0, 34, ("host-a", "claude-code", flaky_test)),
    (0, 12, ("host-b", "gemini-cli", review)),
    (0, 2, ("host-c", "billing-bot", refund)),
    (20, 0, ("host-a", "release-bot", deploy)),
]
"""The wait before each, and how far in it already is."""

LATER = [casting for _, _, casting in OPENING]
