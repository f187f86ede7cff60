"""Gemini CLI's lines, for the `formats` suite."""

from support.events import jsonl


def gemini_chat(number):
    return jsonl(_chat(f"s{number}", 20))


def gemini_stream(number):
    return jsonl(_stream(f"s{number}", 20))


def _chat(name, calls):
    """Each response is written twice, and each result twice, as the program does."""
    time, words = "2026-09-01T10:00:00.000Z", "a line of a command's output\n" * 40
    tokens = {"input": 9000, "output": 50, "cached": 700, "thoughts": 9, "tool": 0, "total": 9059}
    touched = {"$set": {"lastUpdated": time}}
    yield {"sessionId": name, "projectHash": "h", "startTime": time, "kind": "main"}
    for n in range(calls):
        if n % 10 == 0:
            yield {
                "id": f"{name}p{n}",
                "timestamp": time,
                "type": "user",
                "content": [{"text": "Go"}],
            }
        reply = {
            "id": f"{name}m{n}",
            "timestamp": time,
            "type": "gemini",
            "content": "",
            "thoughts": [],
        }
        reply |= {"tokens": tokens, "model": "gemini-2.5-pro"}
        call = {"id": f"c{n}", "name": "run_shell_command"}
        output = {"output": f"Output: {words}\nProcess Group PGID: {n}"}
        result = [{"functionResponse": call | {"response": output}}]
        call |= {"args": {"command": "ls"}, "result": result, "status": "success"}
        call |= {"timestamp": time, "resultDisplay": words, "description": "ls"}
        told = {"id": f"r{n}", "timestamp": time, "type": "user", "content": result}
        yield from (reply, touched, reply | {"toolCalls": [call]}, told, touched)


def _stream(name, calls):
    def line(kind, **more):
        return {"type": kind, "timestamp": "2026-09-01T10:00:00.000Z", **more}

    yield line("init", session_id=name, model="gemini-2.5-pro")
    yield line("message", role="user", content="Go")
    for n in range(calls):
        yield from [line("message", role="assistant", content="I will look. ", delta=True)] * 3
        yield line("tool_use", tool_name="read_file", tool_id=f"c{n}", parameters={"path": "f"})
        yield line("tool_result", tool_id=f"c{n}", status="success", output="a line\n" * 160)
    yield line("result", status="success", stats={"input_tokens": 9000, "output_tokens": 50})
