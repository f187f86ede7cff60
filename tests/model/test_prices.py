"""Prices are the config's or the library's, and never those of a model with a similar name."""

import subprocess
import sys
from datetime import datetime

import genai_prices
import pytest
from support.events import Agent, jsonl
from support.facts import dollars, facts, used

from aep_tui import config
from aep_tui.errors import UserError
from aep_tui.index.cache import Cache
from aep_tui.model.cost import library, prices

ESTIMATE = """
import sys
from aep_tui.model.cost import prices
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
print(prices.tariff("claude-haiku-4-5", "", "2026-11-02")[0].input, "genai_prices" in sys.modules)
"""


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def load(text):
        (path := tmp_path / "config.toml").write_text(text)
        monkeypatch.setenv("AEP_TUI_CONFIG", str(path))
        return config.load()

    yield load
    prices.configure({})


def request(model, inputs=10**6, outputs=0, cached=None, day="2026-11-02", **about):
    data = used(inputs, outputs, model, cached) | {"x.aep-tui.request": about}
    return [Agent().emit("x.aep-tui.usage.reported", data, time=f"{day}T12:00:00Z")]


@pytest.mark.parametrize(("day", "size"), [("2026-01-15", 300_000), ("2026-12-24", 9_000)])
def test_every_price_is_what_the_library_would_work_out(day, size):
    names = [name for name in library.table() if prices.tariff(name, "", day)]
    assert len(names) > 300
    usage = genai_prices.Usage(input_tokens=size, cache_read_tokens=5000, output_tokens=700)
    when = datetime.fromisoformat(f"{day}T12:00:00Z")
    for name in (name for name in names if not name.endswith(library.ANY_DATE)):
        theirs = genai_prices.calc_price(usage, name, genai_request_timestamp=when).total_price
        ours = dollars(jsonl(request(name, size, 700, 5000, day)))
        assert ours == pytest.approx(float(theirs)), name


@pytest.mark.parametrize(
    "name", ["claude-opus-4-10", "claude-haiku-4-5-distilled", "claude-2.5-turbo", "gpt-5-nano-9"]
)
def test_a_name_that_the_library_would_take_for_another_has_no_price(name):
    assert genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name).total_price
    assert dollars(request(name)) is None


@pytest.mark.parametrize(
    "ending", ["", "-20251001", "@20251001", "-2025-10-01", "[1m]", "-20251001[1m]"]
)
def test_the_spellings_of_one_model(ending):
    assert dollars(request(f"anthropic/Claude-Haiku-4-5{ending}")) == 1


def test_a_release_that_is_not_listed_has_no_price_where_releases_differ():
    assert dollars(request("gpt-4o-2024-08-06")) == 2.5
    assert dollars(request("gpt-4o-2031-01-01")) is None


def test_the_library_is_imported_only_once_and_opens_no_connection():
    runs = [subprocess.check_output([sys.executable, "-c", ESTIMATE], text=True) for _ in "12"]
    assert runs == ["1.0 True\n", "1.0 False\n"]


def test_the_config_gives_prices_and_windows(configure):
    configure(
        """
        [prices."Ours-1.5"]
        input = 2
        output = 10
        cache_read = 0.5
        fast = 3
        window = 2_000_000
        [prices.claude-haiku-4-5]
        window = 4_000_000
        [prices.claude-opus-4-8]
        input = 0
        output = 0
        """
    )
    ours = request("ours-1.5-20260101", outputs=10**5, cached=400_000)
    assert (dollars(ours), facts(ours).context) == (pytest.approx(1.2 + 1 + 0.2), 0.5)
    assert dollars(request("ours-1.5", service="fast")) == 6
    haiku = request("claude-haiku-4-5", window=10**6)
    assert (dollars(haiku), facts(haiku).context) == (1, 0.25)
    opus = request("claude-opus-4-8")
    assert (dollars(opus), facts(opus).context) == (0, 1)
    assert dollars(request("claude-opus-4-8", service="fast")) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prices = 3", "prices must be a table"),
        ("[prices]\nm = 3", 'prices."m" must be a table'),
        ("[prices.m]", 'prices."m".input is missing'),
        ("[prices.m]\ninput = 3", 'prices."m".output is missing'),
        ("[prices.m]\ninput = '$3'\noutput = 1", "input must be a number from 0: dollars for a"),
        ("[prices.m]\ninput = 3\noutput = nan", "output must be a number from 0"),
        ("[prices.m]\ninput = 3\noutput = 3\nfast = true", "fast must be a number from 0: times"),
        ("[prices.m]\nouptut = 3", "ouptut is not a setting; try output"),
        ("[prices.m]\nwindow = '200k'", "window must be a whole number of tokens"),
        ("[prices.gpt-5.5]\ninput = 3", "put a name that has a dot in quotes"),
    ],
)
def test_a_mistake_in_the_prices_is_named(configure, text, complaint):
    with pytest.raises(UserError, match=complaint):
        configure(text)


def test_what_was_cached_at_other_prices_is_not_loaded(configure, monkeypatch):
    def is_cached():
        return Cache(["place"], "totals")._file.load(list) is not None

    Cache(["place"], "totals").save([])
    assert is_cached()
    configure("[prices.m]\nwindow = 1")
    assert not is_cached()
    configure("")
    assert is_cached()
    monkeypatch.setattr(library, "version", lambda: [0])
    assert not is_cached()
