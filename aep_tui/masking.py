"""Credentials masked in text and in JSON, for files that are made to be passed on.

A credential is known by its shape, or by the name that it is given. Every repeat in a pattern is
bounded or never gives back, and cannot begin again inside itself, so the time is linear.
"""

import json
import re

MASK = "********"
"""Unlike bullets, it leaves a URI valid."""

# The start of a word, also after an escape that is spelled out, a diff's sign, or emphasis.
_START = r"(?<![\w-])|(?<=\\[nrt])|(?<=[-_])(?<![\w-]{2})|(?<=\\n-)"
_AFTER_COLOUR = r"(?<=\dm)|(?<=\dm-)"
_TOKENS = [
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"AIza[\w-]{35,}+|ya29\.[\w.-]{20,}+|GOCSPX-[\w-]{20,}+",  # Google
    r"[\w~.-]{3}\dQ~[\w~.-]{31,34}+",  # Azure
    r"gh[pousr]_\w{30,}+|github_pat_\w{30,}+|gl(?:pat|rt|dt|ptt|cbt|oas)-[\w.-]{20,}+",
    r"(?:xox[abeprs]|xapp)-\d[\w-]{9,}+",  # Slack
    r"[sr]k_(?:live|test)_\w{16,}+|whsec_[\w+/=]{20,}+",  # Stripe
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}+|sk-[A-Za-z0-9]{32,}+",  # Anthropic, OpenAI
    r"npm_[A-Za-z0-9]{36,}+|pypi-AgE[\w-]{20,}+|hf_[A-Za-z0-9]{34,}+",
]
# A private key's lines without their BEGIN, perhaps behind a number, a path or a diff's sign.
_BASE64, _END = "[A-Za-z0-9+/]", "-----END [A-Z0-9 ]{0,20}PRIVATE KEY"
_EDGE = r"(?:(?<![A-Za-z0-9+/\\])|(?<=\\n))(?<![\w-]{24})"
_BREAK = r"""(?:\r?\n|(?:\\r)?\\n)[^\n"'\\]{0,200}?"""
_FULL_LINE = (
    rf"{_EDGE}(?={_BASE64}{{60,72}}+=*+(?:[\r\n\\]|$))"
    rf"(?=(?:[a-z0-9+/]*+[A-Z]){{14}})(?=[A-Z0-9+/]*+[a-z]){_BASE64}++=*+"
)
_LAST_LINE = rf"{_EDGE}{_BASE64}++=*+(?={_BREAK}{_END})"
_LAST_ITEM = re.compile(rf'"[ -]?{_BASE64}++=*+(?:\\n)?"\s*+,\s*+"[ +-]?{_END}')
# In each of these, group 1 is the credential. They are slow to compile, so that waits for a need.
_PRIVATE_KEYS = [
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?=[\s\S]{0,160}?[A-Za-z0-9+/]{20})((?:[^-]++|-(?!----))++)",
    r"-----BEGIN (?:CERTIFICATE|[A-Z ]{0,8}PUBLIC KEY)-----[^-]*+"  # passed over
    rf"|((?:{_FULL_LINE}|(?={_BASE64}{{16}}){_LAST_LINE})"
    rf"(?:{_BREAK}(?:{_FULL_LINE}|{_LAST_LINE}))*+)",
]
_TOKEN_HINTS = (
    *("akia", "asia", "aiza", "ya29", "gocspx", "q~", "gh", "gl", "xox", "xapp", "k_", "whsec"),
    *("sk-", "npm_", "pypi-", "hf_", "github_pat"),
)
# Each is looked for only in a text that has one of its hints, which are far quicker to find.
_SHAPES = [
    (_TOKEN_HINTS, rf"(?:{_START}|{_AFTER_COLOUR})({'|'.join(_TOKENS)})"),
    (["eyj"], rf"(?:{_START})(eyJ[\w-]{{8,}}+\.[\w-]{{2,}}+\.[\w.-]*+)"),  # JWT
    (["slack"], r"hooks\.slack\.com\\?/services\\?/([\w/\\]{20,}+)"),
    (["sig="], r"[?&]sig=([\w%+/=]{20,}+)"),  # Azure
    (
        ["auth"],
        r"""(?i:authorization)\\{0,8}["']?\]? ?[:=,] {0,4}\\{0,8}["']?"""
        r"(?i:bearer|basic|token) {1,4}([\w.~+/=-]{4,}+)",
    ),
    (["bearer"], r"\b(?i:bearer) {1,4}(?=[A-Za-z_.-]{0,64}\d|\w{24})([\w.~+/=-]{12,}+)"),
    (["@"], r""":\\?/\\?/[^\s:/@"']{0,128}+:(?![$<{%*])([^\s/"'?#]{1,256})@"""),
    (["@"], r"https?:\\?/\\?/(?=[A-Za-z_-]*+\d)([\w-]{20,}+)(?::[^\s/@]{0,64}+)?@"),
    (
        ["cookie"],
        r"""(?i:cookie)\\{0,8}["']?: ?\\{0,8}["']?"""
        r"""((?:[\w.-]++=(?:"[^\s";]++"|[^\s;"'\\]*+)(?:; ?(?=[\w.-]++=))?)++)""",
    ),
    (["mysql"], r"""mysql\w{0,9} [^\n]{0,200}?(?<= )-p["']?(?![$<{*])([^\s"'\\]++)"""),
    (
        ["curl "],
        r"""\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?"""
        r"""[^\s:]{1,64}+:(?![$<{*])([^\s"'\\]++)""",
    ),
]
_NAME = (
    r"(?P<name>pass(?:word|wd|phrase)|[_.]pass|secret(?:_key_base)?|authorization|cookie"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)token"
    r"|(?:api|access|account|private|secret|signing|encryption|subscription)[_-]?key"
    r"|key[_-]data|(?P<vague>(?-i:(?<!PUBLIC)_KEY)|(?<![a-z])auth|amz-signature))"
)
_IS_NAMED = re.compile(_NAME + "$", re.IGNORECASE)
_ASSIGNMENT = (
    r"(?i)(?=--|[_.][pk]|pa|s[eiu]|a[upcm]|co|to|pr|en|ke)"  # how one can begin: a quick first test
    rf"""(?P<flag>--[a-z-]{{0,30}}?)?{_NAME}(?:\\{{0,8}}["']\]?|(?:\*\*|`)(?=:))?"""
    r"(?P<sign>: [|>]-?\n(?:[+-](?= ))? *+|[ \t]{0,16}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,16}"
    r"""|>(?=[^\s<]{1,4096}+</)| (?(flag)|(?=["']?[\w+/=-]{16})))"""
    r"(?:(?<=:)\*\* )?(?:(?<=[:*] )`)?"  # Markdown
    r"""(?:(?P<quote>\\{0,8}["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+)"""
    r"""|(?P<bare>(?:[^\s"'\\,;&`<]++|<(?!/))++))"""
)
_REPLACEMENT = re.compile(r"[^\n]*+\n(?:-[^\n]*+\n){0,20}\+ ++(\S++)")
"""In a diff, the value that takes the place of one on a removed line."""
_PLACEHOLDER = re.compile(
    r"\$[{(A-Za-z_]|[<{]|%[(s]|[*•.…]+$|(?i:none|null|nil|true|false|undefined|bearer|basic)\W*$"
)
_CODE = re.compile(r"[\w.:<>&*|?!]*[(\[{]|[-~/|>]|[A-Za-z_]\w*(\.[A-Za-z_]+)+\W*$")
# Made by a machine, unlike a path or a name: it has many capitals, or many digits.
_RANDOM = re.compile(
    r"(?=.{16})(?=[^a-z]*+[a-z]|[^_]*+$)(?=(?:[^A-Z]*+[A-Z]){7}|(?:[^\d/]*+\d){4})[\w+/=-]++"
)
_VARIABLE = re.compile(r"[A-Za-z_]+\W*")
_NOT_A_PASSWORD = re.compile(r"(?i:pass|secret|key|str|bytes|any|text|required|optional)|\W|_")
_NAME_HINTS = {"pass", "secret", "token", "key", "cookie", "auth", "amz-"}
_HINTS = tuple(_NAME_HINTS.union(*(hints for hints, _ in _SHAPES)))

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_VALUE = re.compile(rf"(?P<key>{_STRING}\s*+:\s*+)?(?P<value>{_STRING}|[\w.+-]++|[\[\]{{}}])")
_LABELS = "name", "key", "path"
_LABEL_AFTER = re.compile(
    rf'\s*+,\s*+(?:"op"\s*+:\s*+"\w++"\s*+,\s*+)?"(?:{"|".join(_LABELS)})"\s*+:\s*+({_STRING})'
)
_IDS = {"id", "session", "run", "step", "subject", "cause", "call_id"}


def mask_json(line: bytes) -> tuple[bytes, int]:
    """`mask_text` for valid JSON, which stays so. Only a string that held one is spelled anew."""
    total, list_key, last_name = 0, "", ""

    def replace(match: re.Match[str]) -> str:
        nonlocal total, list_key, last_name
        key, spelled = match["key"] or "", match["value"]
        shown_key, key_count = mask_text(name := _unquote(key.rstrip(": \t\r\n")), by_name=False)
        if key_count:
            key, total = json.dumps(shown_key) + ":", total + key_count
        if spelled in "[]{}":
            list_key, last_name = (name.removesuffix("s"), "") if spelled == "[" else ("", name)
            return key + spelled
        value = _unquote(spelled)
        # As in {"name": "DB_PASSWORD", "value": …}, a JSON Patch, and ["--password", …].
        if name == "value" and (after := _LABEL_AFTER.match(match.string, match.end())):
            last_name = last_name if _IS_NAMED.search(last_name[-40:]) else _unquote(after[1])
        label = last_name if name == "value" else name or last_name or list_key
        is_label = name in _LABELS or (not name and value[:2] in ("--", "x-", "X-"))
        last_name = value if is_label else last_name if name == "op" else ""
        named = _IS_NAMED.search(label[-40:])
        is_count = spelled[0] != '"' and named and "token" in named[0].lower()
        is_key = not name and _LAST_ITEM.match(match.string, match.start())
        if is_key or (named and not is_count and _may_be_secret(named, value)):
            masked, count = MASK, 1
        else:  # ids that were masked for a mere likeness would run together
            masked, count = mask_text(value, by_name=name not in _IDS)
        total += count
        return key + (json.dumps(masked) if count else spelled)

    text = _VALUE.sub(replace, line.decode(errors="surrogateescape"))
    return text.encode(errors="surrogateescape"), total


def _unquote(spelled: str) -> str:
    return json.loads(spelled, strict=False) if "\\" in spelled else spelled.strip('"')


def mask_text(text: str, *, by_name: bool = True) -> tuple[str, int]:
    """The text without its credentials, and how many there were."""
    # Markdown may escape an underscore, which a page then shows bare.
    readings = [text, text.replace("\\_", "_")] if "\\_" in text else [text]
    return max((_mask(reading, by_name) for reading in readings), key=lambda masked: masked[1])


def _mask(text: str, by_name: bool) -> tuple[str, int]:
    lower = text.lower()
    has_long_word = len(text) >= 60 and max(map(len, text.split()), default=0) >= 60
    hints = {hint for hint in _HINTS if hint in lower} if len(text) >= 8 else set()
    if not (hints or has_long_word):
        return text, 0
    count = 0

    def hide(match: re.Match[str]) -> str:
        nonlocal count
        if match[1] in (None, MASK):
            return match[0]
        count, (start, end) = count + 1, match.span(1)
        return match.string[match.start() : start] + MASK + match.string[end : match.end()]

    may_hold_key = has_long_word or "private key" in lower
    likely = [shape for its_hints, shape in _SHAPES if not hints.isdisjoint(its_hints)]
    for shape in _PRIVATE_KEYS * may_hold_key + likely:
        text = re.sub(shape, hide, text, flags=re.ASCII)
    kept, done, at = [], 0, 0
    # Without regard to case, some letters beyond ASCII match those of a name.
    may_name = hints & _NAME_HINTS if text.isascii() else hints
    while by_name and may_name and (match := re.compile(_ASSIGNMENT).search(text, at)):
        group = "quoted" if match["quote"] else "bare"
        if _is_credential(match):
            kept += [text[done : match.start(group)], MASK]
            done, count = match.end(group), count + 1
            if "\n-" in match["sign"] and (new := _REPLACEMENT.match(text, done)):
                kept += [text[done : new.start(1)], MASK]
                done, count = new.end(1), count + 1
        # What is not one may still hold one, but a long value is not read again and again.
        at = max(done, match.start(group), match.end() - 200)
    return "".join([*kept, text[done:]]), count


def _may_be_secret(named: re.Match[str], value: str) -> bool:
    if not value.strip() or _PLACEHOLDER.match(value):
        return False
    if named["vague"]:
        return bool(_RANDOM.fullmatch(value))
    if (name := named["name"].lower()) in ("token", "cookie"):  # parsers and models have tokens too
        is_word = " " not in value or name == "cookie"
        return is_word and len(value) >= (16 if value.isalpha() else 6)
    return True


def _is_credential(match: re.Match[str]) -> bool:
    """Whether what is assigned is a value, rather than code that yields one."""
    name, sign, bare = match["name"], match["sign"], match["bare"]
    if sign == " " and not match["flag"]:  # a command's argument, or prose
        return bool(_RANDOM.fullmatch(bare or match["quoted"]))
    if not bare:
        quoted = match["quoted"]
        is_closing = quoted[0] in ") ,"  # as in input("Password: ")
        return not is_closing and MASK not in quoted and _may_be_secret(match, quoted)
    if MASK in bare or not _may_be_secret(match, bare):
        return False
    if sign == ">" or (sign == "=" and (name.isupper() or match["flag"])):  # XML, or a shell
        return "(" not in bare
    if _CODE.match(bare[:200]) and not _RANDOM.fullmatch(bare):
        return False
    if not _VARIABLE.fullmatch(bare):
        return any(map(str.isalnum, bare))
    # A bare word is a variable or prose, unless it is all that a line of settings says.
    is_last = match.string[match.end() : match.end() + 1] in ("", "\n", "\r", "\\", ";", "&", '"')
    return is_last and sign in ("=", ": ", " ") and not _NOT_A_PASSWORD.search(bare)
