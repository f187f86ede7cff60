"""One entry of a conversation as a block. Each text is masked whole, before it is cut or joined."""

from collections.abc import Iterator

from aep_tui.model.reading.headline import Headline, content, main_argument
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Call, Leaf, Request, Run
from aep_tui.model.state import State
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig
from aep_tui.query.attention.decision import too_late, verdict
from aep_tui.query.conversation.entry import SPOKEN, Entry, Kind
from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.inspecting import details
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.sharing.blocks import Block
from aep_tui.query.sharing.masker import Masker
from aep_tui.text import count, duration, one_line

_SUMMARY = 160
_OF_A_CALL = ("tool", "args", "args_redacted", "result", "result_redacted", "error", "by", "rule")
_SPEAKERS = {Kind.PROMPT: "Prompt", Kind.THINKING: "Thinking", Kind.OUTPUT: "Output"}
_NOTES = {Kind.COMPACTION: "Compacted", Kind.STATUS: "Status", Kind.SUBAGENT: "Subagent"}


class Teller:
    def __init__(self, moment: Moment, masker: Masker, longest_result: int) -> None:
        self._moment = moment
        self._masker = masker
        self._longest_result = longest_result

    def blocks(self, conversation: Conversation, entry: Entry) -> Iterator[Block]:
        item, kind = conversation.item(entry), entry.kind
        if kind in SPOKEN:
            yield self._spoken(conversation, entry)
        elif isinstance(item, Call):
            yield self._call(item)
            yield from (self._request(one) for one in item.prompts if not one.is_spare_copy)
        elif isinstance(item, Request):
            yield from () if item.is_spare_copy else [self._request(item)]
        elif kind is Kind.ERROR:
            told = list(details.payload(self._record(entry.first, "error", "reason", "message")))
            yield Block("line", "Error", passages=told, state=State.FAILED, topic=kind)
        elif kind is not Kind.END:
            state = item.state if isinstance(item, Leaf) and kind is Kind.SUBAGENT else None
            words = self._headline(entry.first, self._masker)
            yield Block("line", _NOTES[kind], words, state=state, topic=kind)
        elif isinstance(item, Run) and item.state is not State.DONE:
            told = list(details.payload(self._record(entry.first, "error", "reason", "by")))
            yield Block("line", "End of the run", passages=told, state=item.state, topic=kind)
        elif entry.row.run is None:
            yield Block("line", "Session ended", topic=kind)

    def headline(self, index: int) -> str:
        """Of an event that is told in full elsewhere."""
        return shorten(self._headline(index, self._masker.again))

    def name(self, text: str) -> str:
        return one_line(self._masker.again.text(text), 60)

    def _headline(self, index: int, masker: Masker) -> str:
        return Headline.of(masker.json(self._moment.journal.line(index))).summary

    def _spoken(self, conversation: Conversation, entry: Entry) -> Block:
        (words, remark), kind = conversation.words(entry), entry.kind
        return Block(
            "verbatim" if kind in (Kind.PROMPT, Kind.OUTPUT) else "prose",
            _SPEAKERS.get(kind) or self.name(conversation.session.agent) or "Agent",
            aside=remark or "final answer" * (kind is Kind.ANSWER),
            text=self._masker.text(words),
            topic=kind,
        )

    def _call(self, call: Call) -> Block:
        head, end = call.head, call.end
        records = [self._record(index, *_OF_A_CALL) for index in call.events]
        request = records.pop(0) if head.event.type == "tool.requested" else None
        told = list(details.arguments(request)) if request else []
        for record in records:
            for passage in details.outcome(record, request):
                told += self._cut(passage)
        words = main_argument(content(request or {}, "args"))
        start = self._moment.summary(call.key.session).start
        if folder := start and (start.event.data.cwd or "").rstrip("/"):
            is_command = dig(content(request or {}, "args"), "command")
            words = words if is_command else words.removeprefix(f"{folder}/")
        took = ""
        if end and (milliseconds := end.event.data.duration_ms) is not None:
            took = duration(milliseconds / 1000)
        elif request and end and head.time and end.time:
            took = duration(end.time - head.time)
        label, summary = self.name(head.event.tool_name) or "tool", one_line(words, _SUMMARY)
        return Block("folded", label, summary, took, passages=told, state=call.state, topic="call")

    def _request(self, request: Request) -> Block:
        moment, decided = self._moment, verdict(request)
        told = [Passage("Its prompt was missed.", "dim")]
        if request.asked < moment.upto:
            asked = self._record(request.asked, "prompt", "context")
            prompt, context = (dig(asked, "data", key) for key in ("prompt", "context"))
            told = [Passage(str(prompt)) if prompt else Passage("prompt withheld", "dim")]
            if context:
                told += details.fields(context if isinstance(context, dict) else {"about": context})
        outcome = decided.outcome
        for index in moment.seen(*request.replies):  # then those are the words of one of these
            if outcome == moment.headline(index).summary:
                outcome = self._headline(index, self._masker)
                break
        by = decided.by and f"by {self.name(decided.by)}"
        late = too_late(map(self._masker.line, decided.late)) if decided.late else ""
        kind = (head := moment.at(request.asked)) and head.event.data.kind
        told += [*details.heading("Answer"), Passage(outcome)] if outcome else []
        said = self.name(kind or ""), "; ".join(filter(None, [by, late]))
        return Block("line", "Request", *said, passages=told, state=decided.state, topic="request")

    def _record(self, index: int, *keys: str) -> Record:
        """Only with those keys of its data, so that what is not written is not counted."""
        record = self._moment.journal.record(index)
        data = {key: value for key in keys if (value := dig(record, "data", key)) is not None}
        masked = codec.parse(self._masker.json(codec.encode(data)))
        capture = self.name(str(record.get("capture") or ""))
        return {"type": record["type"], "capture": capture, "data": masked}

    def _cut(self, passage: Passage) -> list[Passage]:
        """The end of a result often matters as much as its start."""
        text, half = passage.text, self._longest_result // 2
        if len(text) <= self._longest_result * 1.1:
            return [passage]
        head = text[:half].rpartition("\n")[0] or text[:half]
        tail = text[-half:].partition("\n")[2] or text[-half:]
        left_out = f"… {count(len(text) - len(head) - len(tail), 'character')} left out …"
        return [passage._replace(text=head), Passage(left_out, "dim"), passage._replace(text=tail)]


def shorten(line: str, longest: int = _SUMMARY) -> str:
    return line if len(line) <= longest else f"{line[:longest].rstrip()}…"
