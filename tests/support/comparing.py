"""Sessions to compare."""

from support.events import Agent


def session(name, *calls, cwd=None, ending="finished", label=None, **started):
    """A call is a command, or `(tool, arguments)`; a command that ends in ! fails."""
    agent = Agent(name, clock=1_700_000_000 + 1000 * sum(name.encode()))
    agent.emit("session.started", {"cwd": cwd, "label": label or f"task of {name}"} | started)
    agent.emit("run.started", run="r1")
    for number, call in enumerate(calls):
        fails = isinstance(call, str) and call.endswith("!")
        tool, arguments = ("Bash", {"command": call.rstrip("!")}) if isinstance(call, str) else call
        agent.call(tool, call_id := f"call_{name}_{number}", args=arguments)
        said = {"error": {"message": "Exit code 1"}} if fails else {"result": f"by {name}"}
        agent.end("failed" if fails else "completed", tool, call_id, data=said)
    if ending:
        spent = {"gen_ai.usage.input_tokens": 1000 * len(calls)}
        cost = {"cost": {"total": 0.25 * len(calls), "currency": "USD"}}
        agent.emit(f"run.{ending}", spent | cost, run="r1")
    return agent
