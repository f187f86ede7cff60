"""Many agents, each with a request, and a person who answers them."""

from support.events import Agent
from support.running import Wire


def asking(number, command=None, **question):
    agent = Agent(f"s{number}", clock=1_700_000_000 + number)
    agent.emit("session.started", {"cwd": f"/src/{('shop', 'billing')[number % 2]}"})
    call = agent.call(args={"command": command or f"make job{number:02}"})
    agent.request = agent.ask(cause=call["id"], **question)
    return agent


def wire_of(*agents):
    return Wire(*(event for agent in agents for event in agent.events))


def fleet(size):
    agents = [asking(number) for number in range(size)]
    return agents, wire_of(*agents)


def answered(wire):
    return {command["session"]: command["data"]["answer"]["option"] for command in wire.sent}


async def send(person, digit):
    await person.press(digit, "enter")
    await person.rest()
