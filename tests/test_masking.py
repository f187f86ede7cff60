"""Credentials are masked in what is made to be passed on, and nothing else is touched."""

import json
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl
from support.running import Wire, on_screen

from aep_tui.masking import MASK, mask_json, mask_text

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 4
KEY = "PRIVATE" + " KEY-----"
LINE, AWS = ("aBcD3fGh+J" * 7)[:64], "/JalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY"
SHAPED = [
    *("AKIA" + "Q7" * 8, "AIza" + BODY[:35], "ya29." + BODY, "abc8Q~" + BODY[:34]),
    *(prefix + BODY for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-1-", "sk_live_", "sk-")),
    *(prefix + BODY for prefix in ("sk-ant-api03-", "sk-proj-", "npm_", "pypi-AgE")),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]
SECRETS = [
    *(("it is <>, I think", secret) for secret in SHAPED),
    ("first\\n<>", SHAPED[4]),
    *(("@@\n-<>\n+none", secret) for secret in SHAPED),
    *((around, SHAPED[4]) for around in ("@@\\n-<>", "\x1b[31m-<>", "${A:-<>}")),
    ("it is _<>_", SHAPED[0]),
    ("**Password:** <>\n", "hunter2"),
    ("- **password**: `<>`", "hunter2"),
    ("`DB_PASSWORD`: `<>`, I think", "hunter2"),
    ("curl -H 'Authorization: Bearer <>' x", "opaque"),
    ('{"Authorization": "Basic <>"}', "dXNlcjpwdw=="),
    ("sent bearer <>", BODY),
    ("curl -s -u admin:<> x", "swordfish"),
    (f"-----BEGIN RSA {KEY}<>-----END RSA {KEY}", f"\n{BODY}\n{BODY}\n"),
    (f"-----BEGIN {KEY}<>", f"\n  2→{BODY}\n  3→{BODY[:9]}"),
    ("postgres://app:<>@db:5432/shop", "p@ss:w0rd"),
    ("redis://:<>@cache", "swordfish"),
    ("https://x.blob.core.windows.net/a?sv=1&sig=<>&se=2", BODY + "%3D"),
    ("AccountName=a;AccountKey=<>;Suffix=b", BODY + "=="),
    ("export DB_PASSWORD=<> && run", "swordfish"),
    ("aws_secret_access_key = <>", "wJal/" + BODY),
    ("db:\n  password: <>\n  port: 1", "swordfish"),
    ('password = "<>"', 'two \\" words'),
    ('{\\"apiKey\\": \\"<>\\"}', "abc"),
    ("login --token <> --quiet", "abc123def"),
    ("https://a/b?access_token=<>&c=1", "abc123def"),
    (f"<>\n-----END {KEY}\n", f"{LINE}\n{LINE}\nZm8="),
    (f"k.pem:27:<>\nk.pem:28:-----END RSA {KEY}", BODY),
    ("    12→<>\n", f"{LINE}\n    13→{LINE}"),
    ('{"out": "<>\\n"}', f"{LINE}\\n{LINE}"),
    ("aws_secret_access_key = <>", AWS),
    ("aws configure set aws_secret_access_key <> --profile a", AWS),
    ("machine a login me password <>", BODY),
    ("<SecretAccessKey><></SecretAccessKey>", AWS),
    ("<password><></password>", "swordfish"),
    ("    client-key-data: <>\n", BODY + "=="),
    ("SECRET_KEY: |\n  <>", BODY),
    ("AZURE_OPENAI_KEY=<>", "0123456789abcdef" * 2),
    ('{"auth": "<>"}', BODY),
    ("https://a/b?X-Amz-Signature=<>&c=1", BODY.lower()),
    ("git clone https://<>@github.com/a/b", BODY),
    ("curl -H 'Cookie: <>' x", 'a=b; c="d"; session=opaque'),
    ("mysql -u root -p<> shop", "swordfish"),
]
ORDINARY = [
    *("**Password:** the one that you chose", "- `api_key`: `str`", "PASSWORD=`cat file`"),
    "a-task-sk-" + BODY,
    "token = lexer.next_token()",
    "def login(user: str, password: str, token: Token | None = None):",
    "connect(password=password, token=self.token, api_key=settings.API_KEY)",
    'api_key = os.environ["API_KEY"]',
    'getpass("Password: ").strip()',
    "if token == other and password != '':",
    "input_tokens=123456 max_tokens: 4096000 next_page_token=abc123def",
    "PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} password: <yours>",
    "Authorization: Bearer $TOKEN, or basic authentication, or a bearer instrument",
    "Unexpected token: '}' and the secret: nobody knows",
    "commit 3e3ccda9f51b9a1602f14c3ded69d140236aff5f0 01JD3Z8K9QW2X7V5T4R6Y8M0NB",
    "task-0123456789abcdef0123456789abcdef sk-learn toolu_01A09q90qw90lq917835lq9",
    "https://example.com:8080/a@b git@example.com:a/b.git ssh://git@host:22/a",
    f'if "-----BEGIN {KEY}" in text: return',
    f"-----BEGIN PUBLIC KEY-----\n{BODY}\n-----END PUBLIC KEY-----",
    f"-----BEGIN CERTIFICATE-----\n{LINE}\n{LINE}\n-----END CERTIFICATE-----",
    f'import re\nEND = "-----END {KEY}"',
    "0123456789abcdef" * 4,
    f"{BODY}_{BODY}-{LINE}",
    "/Users/ann/Projects/shop2/src/components/Checkout/PaymentForm/index",
    "private_key = /home/ann/keys/2024/deploy",
    f"SORT_KEY=created_at CACHE_KEY=DEFAULT_CACHE_KEY_NAME PUBLIC_KEY={BODY} auth=none",
    "the token authentication_middleware reads https://ann@example.com",
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_a_credential_is_masked_once_however_json_spelled_it(around, secret):
    text, masked = around.replace("<>", secret), around.replace("<>", MASK)
    assert mask_text(text) == (masked, 1)
    assert mask_text(masked) == (masked, 0)
    escaped = '"' + "".join(f"\\u{ord(letter):04x}" for letter in text) + '"'
    for spelled in (json.dumps(text), json.dumps(text).replace("/", "\\/"), escaped):
        line, count = mask_json(f'{{"n": 1.50, "out": [{spelled}]}}'.encode())
        assert (line, count) == (f'{{"n": 1.50, "out": [{json.dumps(masked)}]}}'.encode(), 1)


@pytest.mark.parametrize("text", ORDINARY)
def test_code_hashes_and_ids_are_left_alone(text):
    assert mask_text(text) == (text, 0)


def test_a_value_is_masked_by_the_name_of_its_key():
    def record(secret, pin):
        return {
            "id": "token:1234567",
            "headers": {"X-Api-Key": secret, "client_secret": secret, "password": pin},
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "PORT", "value": "80"}],
            "argv": ["login", "--password", secret, "now"],
            "pairs": [["x-api-key", secret], ["x-trace", "on"]],
            "password": {"value": secret},
            "field": {"name": "password", "required": True},
            "api_keys": [secret],
            "schema": {"password": {"type": "string"}, "token": "(", "secret": False},
            "gen_ai.usage.input_tokens": 12345678,
        }

    line, count = mask_json(json.dumps(record("open sesame", 1234)).encode())
    assert (json.loads(line), count) == (record(MASK, MASK), 8)


@pytest.mark.parametrize("sign", ["", "+", "-"])
@pytest.mark.parametrize("start", [0, 1])
def test_a_private_key_is_masked_as_a_list_of_lines(sign, start):
    lines = [f"-----BEGIN {KEY}", LINE, LINE, "Zm8=", f"-----END {KEY}", "after"][start:]
    line, count = mask_json(json.dumps([sign + line for line in lines]).encode())
    expected = [MASK if line in (LINE, "Zm8=") else line for line in lines]
    assert [line.lstrip("+-") for line in json.loads(line)] == [e.lstrip("-") for e in expected]
    assert count == 3


@pytest.mark.parametrize("keys", permutations(["op", "path", "value"]))
def test_a_patch_is_masked_by_its_path(keys):
    def patch(password):
        steps = [("/user", "ana"), ("/db/password", password), ("/note", "plain")]
        given = ({"op": "add", "path": path, "value": value} for path, value in steps)
        return json.dumps([{key: step[key] for key in keys} for step in given]).encode()

    assert mask_json(patch("swordfish")) == (patch(MASK), 1)


def test_both_sides_of_a_changed_value_are_masked():
    diff = " password: |\n-  {}\n+  {}\n port: 1\n"
    assert mask_text(diff.format("hunter2", "hunter3")) == (diff.format(MASK, MASK), 2)


PARTS = ["password", "token", "=", ": ", '"', "\\", "x1y2z3w4", "\n", "\ud800", "é", SHAPED[0], " "]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=8).map("".join)


@given(st.recursive(TEXTS | st.integers(), lambda v: st.lists(v) | st.dictionaries(TEXTS, v)))
def test_json_stays_valid_and_keeps_its_bytes_if_it_has_no_secret(value):
    line = json.dumps(value, separators=(" ,", " : ")).encode()
    masked, count = mask_json(line)
    json.loads(masked)
    assert (masked == line) == (count == 0)


@pytest.mark.parametrize(
    "unit",
    [
        "eyJ",
        "token=$a",
        "://a:",
        "token:(",
        f"-----BEGIN {KEY}",
        "aB",
        "token>",
        "cookie:$a",
        "https://a",
    ],
)
def test_a_long_run_of_near_misses_comes_back(unit):
    assert mask_text(unit * 20_000)[1] == 0


@pytest.mark.parametrize(("key", "is_exact"), [("W", False), ("F", False), ("w", True)])
async def test_an_export_is_masked_and_a_saved_event_is_not(key, is_exact):
    agent = Agent()
    agent.call(args={"command": f"GITHUB_TOKEN={SHAPED[4]} gh pr list"})
    agent.end()
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("end", key)
        await person.sees("Saved 2 events" + (" to" if is_exact else ", with 1 secret masked"))
    expected = jsonl(agent.events).decode()
    [saved] = Path().glob("aep-*.jsonl")
    assert saved.read_text() == (expected if is_exact else expected.replace(SHAPED[4], MASK))


def test_markdowns_escapes_hide_no_credential_and_otherwise_stay():
    assert mask_text(f"API\\_KEY={BODY} ghp\\_{BODY}") == (f"API_KEY={MASK} {MASK}", 2)
    assert mask_text(f"a\\_b ghp_{BODY}") == (f"a\\_b {MASK}", 1)
