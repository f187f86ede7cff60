"""What the simulated agents get up to."""

from itertools import count, cycle

from aep_tui.feeds.demo.actor import Actor, Story
from aep_tui.model.signs import Known, Sign

_ALLOW_OR_DENY = [{"id": "allow", "label": "Allow"}, {"id": "deny", "label": "Deny"}]
_LOGIN_TEST = """def test_login(client, clock):
    token = issue_token("guest", ttl=1)
    response = client.get("/me", headers=bearer(token))
    assert response.status_code == 200
"""
_PYTEST_FAILURE = """tests/test_login.py::test_login FAILED

>       assert response.status_code == 200
E       assert 401 == 200

1 failed, 11 passed in 2.04s"""

_DIAGNOSIS = """The token can expire between being issued and being used.

Commit `9c1e2af` cut its life in this test to **one second**:

```python
token = issue_token("guest", ttl=1)
```

| Request takes | Runs | Passed |
|---|--:|--:|
| under a second | 17 | 17 |
| longer | 3 | 0 |

There are two ways out:

1. Freeze the clock in the test, which keeps what it checks.
2. Give the token a longer life, which only makes the failure rarer."""
_DARK_THEME = """Done: see dark.css

## What changed

- `themes/dark.css` sets every variable that the light theme does.
- It follows `prefers-color-scheme`, so there is *nothing to switch on*.

> Contrast is 7.1 to 1 at its lowest, which passes WCAG AAA."""


def flaky_test(actor: Actor) -> Story:
    actor.start_run("find out why it fails")
    actor.say(
        "I'll run it many times first, to see how often it fails.",
        "A test that fails only now and then usually depends on time or on order.\n\n"
        "Repeating it alone will tell the two apart.",
    )
    yield from actor.call("Grep", 0.1, "tests/test_login.py:14", pattern="def test_login")
    yield from actor.call("Bash", 6, "passed 17 of 20", command="pytest --count 20 -k login")
    yield from actor.call("Bash", 0.3, "9c1e2af shorten token life", command="git log -3 -- auth/")
    yield 4
    actor.say(_DIAGNOSIS, "It fails alone too, so it is time. That commit shortened the `ttl`.")
    actor.finish_run("The token can expire between being issued and being used.")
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
    actor.say("It fails with a 401, as expected. Does anything else rely on a short `ttl`?")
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
        old_string='    token = issue_token("guest", ttl=1)',
        new_string='    clock.freeze()\n    token = issue_token("guest", ttl=1)',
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
    actor.finish_run("The test now freezes the clock. All 212 pass.")
    yield 20
    actor.end()


def migration(actor: Actor) -> Story:
    actor.start_run("move invoices to the new schema")
    yield from actor.call("Read", 0.02, "def upgrade(): ...", file_path="migrations/0042.py")
    yield from actor.call("Bash", 2, "0041 (head)", command="alembic current")
    actor.say("The database is one revision behind, so I'll apply `0042`.")
    error = 'DuplicateColumn: column "currency" of relation "invoices" already exists'
    while True:
        yield from actor.call("Bash", 3, "", error, command="alembic upgrade")
        yield 16


def reindex(actor: Actor) -> Story:
    actor.start_run("rebuild the index with the new analyser")
    yield from actor.call("Bash", 4, "3 shards, green", command="searchctl health")
    yield from actor.call("Bash", 1800, "1,204,118 documents", command="searchctl reindex")
    actor.finish_run("The index is rebuilt.")


def key_rotation(actor: Actor) -> Story:
    actor.start_run("rotate the keys, one region at a time")
    for region in ("us-east", "eu-west", "ap-south"):
        yield from actor.call("rotate", 9, "rotated", description=f"signing key in {region}")
        if region == "us-east":
            actor.be_paused()
    actor.finish_run("All three regions sign with the new key.")
    actor.end()


def thumbnails(actor: Actor) -> Story:
    actor.start_run("make thumbnails for last year's uploads")
    yield from actor.call("Bash", 12, "88,140 images", command="media list --year last")
    actor.request("Bash", {"command": "media resize --all"})
    yield 95
    actor.link = Known(Sign.DEAD, actor.clock, detail="its connection closed")


def translation(actor: Actor) -> Story:
    actor.start_run("translate the help pages")
    for page in ("billing", "returns"):
        yield from actor.call("translate", 20, "done", path=f"help/{page}.md")
    actor.request("translate", {"path": "help/shipping.md"})
    yield 5
    actor.link = Known(Sign.UNREACHABLE, actor.clock, detail="its link is down")


def bump_dependencies(actor: Actor) -> Story:
    actor.start_run("list what is out of date")
    yield from actor.call("shell", 8, "14 packages are outdated", command="npm outdated")
    actor.finish_run("14 packages have a minor release.")
    yield 12
    actor.start_run("upgrade them and run the suite")
    suites = [f"npm test -- {part}" for part in ("unit", "api", "routes", "forms", "browser")]
    plan = {
        "Upgrade the packages": ["npm update", "npm dedupe"],
        "Run the suite": suites,
        "Fix what broke": ["npx eslint --fix src", "npx tsc --noEmit", suites[-1]],
        "Check the bundle": ["npm run build", "npx size-limit"],
        "Open a pull request": ["git push origin deps", "gh pr create --fill"],
    }
    actor.task("planned", *plan)
    for step, commands in plan.items():
        for command in commands:
            yield from actor.call("shell", 44, "ok", command=command)
        actor.task("completed", step)
    actor.deny(actor.request("shell", {"command": "npm publish"}), "policy", "never publish")
    actor.finish_run("14 packages updated; the tests pass.")


def triage(actor: Actor) -> Story:
    topics = cycle(["late order", "password", "wrong size", "no invoice", "coupon"])
    actor.start_run("label each new ticket")
    for ticket in count(5120):
        topic = next(topics)
        yield from actor.call("read_ticket", 0.6, topic, query=f"#{ticket}")
        yield from actor.call("search_tickets", 3, f"{ticket % 7} alike", query=topic)
        yield from actor.call("label", 0.4, "labelled", description=f"#{ticket} {topic}")


def dark_theme(actor: Actor) -> Story:
    actor.start_run("add a dark theme")
    yield from actor.call("Read", 0.01, ":root { --page: #fff }", file_path="themes/light.css")
    yield from actor.call("Write", 0.03, "64 lines", file_path="themes/dark.css")
    yield from actor.call("Bash", 14, "contrast: all pass", command="npm run a11y")
    actor.say(_DARK_THEME)
    actor.finish_run("Done: see dark.css")


def importer(actor: Actor) -> Story:
    actor.start_run("the importer takes a minute; find out why")
    yield from actor.call("shell", 61, "97% in save()", command="py-spy record -- ./import")
    yield from actor.call("apply_patch", 0.05, "1 file changed", path="importer/rows.py")
    yield from actor.call("shell", 4, "real 0m4.1s", command="time ./import")
    actor.say("It now takes 4 s.\n\n`save()` committed **every row**; it now commits once a file.")
    actor.finish_run("It now takes 4 s.")
    actor.end()


def bundler(actor: Actor) -> Story:
    actor.start_run("port the build to the new bundler")
    yield from actor.call("Bash", 48, "212 warnings", command="npx vite build")
    actor.end_run("run.cancelled", {"by": "user", "reason": "after the release"})
    actor.end()


def nightly_report(actor: Actor) -> Story:
    actor.start_run("summarise yesterday's usage")
    yield from actor.call("sql", 3.4, "48,211 rows", query="select * from usage where day = :day")
    yield 1
    call = actor.request("upload", {"url": "https://reports.example/usage"})
    yield 30
    failed = actor.complete(call, error="timed out after 30 s")
    actor.end_run("run.failed", {"reason": "the upload timed out"}, failed)
    actor.end("error")


def refund(actor: Actor) -> Story:
    actor.start_run("a customer was charged twice")
    yield from actor.call("lookup", 0.8, "2 charges of 49.00 EUR", query="order 7731")
    yield from actor.call("lookup", 9, "no earlier refunds", query="refunds for order 7731")
    yield 4
    prompt = "I will refund the second charge. What should the customer be told?"
    answer = yield from actor.ask({"kind": "input", "prompt": prompt})
    note = answer.get("text", "We are sorry: the second charge has been refunded.")
    yield from actor.call("refund", 1.9, "refunded", description="49.00 EUR to order 7731")
    yield from actor.call("email", 0.6, "sent", subject=note)
    actor.finish_run("Refunded, and the customer has been told.")
    actor.end()


def deploy(actor: Actor) -> Story:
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
        actor.finish_run("4.2.0 is live.")
    actor.end()


def review(actor: Actor) -> Story:
    actor.start_run("read every changed file")
    names = ["store", "evict", "keys", "clock", "metrics", "shard"]
    for done, name in enumerate(names, 1):
        yield from actor.call("read_file", 9 + done % 3, "…", path=f"cache/{name}.go")
        if done == len(names) // 2:
            actor.emit("progress.status", {"message": "two findings so far", "percent": 50})
    actor.finish_run("Eviction holds the lock while it logs.")
    actor.end()
