"""The system's `ssh`: how it is started, and what to do when it fails."""

import asyncio
import os
import re
import shlex
from asyncio.subprocess import PIPE, Process
from typing import NamedTuple

from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.network import CONNECT_SECONDS
from aep_tui.text import one_line

# A user's ProxyCommand gives the host and the user to a shell, so only plain ones are taken.
_ADDRESS = re.compile(
    r"ssh://(?P<server>(?:(?P<user>\w[\w.@+-]*)@)?"
    r"(?:(?P<name>\w[\w.+-]*)|\[(?P<numbers>[0-9a-fA-F:.]+(?:%[\w.-]+)?)\])"
    r"(?::(?P<port>\d{1,5}))?):?(?P<path>/.*)?",
    re.ASCII | re.DOTALL,
)
_OPTIONS = (
    "BatchMode=yes",  # there is no terminal to ask on
    "Compression=yes",
    f"ConnectTimeout={CONNECT_SECONDS}",
    "ControlMaster=no",  # a master is used if there is one, but we leave none behind
    # What a config sets up for a person's own logins.
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
)
_SSH_FAILED, _NOT_FOUND, _WRONG_USAGE = 255, 127, 2


class Address(NamedTuple):
    server: str
    """The user, the host and the port, as they were written."""
    destination: list[str]
    path: str

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = _ADDRESS.fullmatch(url)
        if not parts or not 0 < int(parts["port"] or 22) < 2**16:
            raise UsageError(
                "An SSH address is ssh://[USER@]HOST[:PORT][/PATH], with no password. Give an "
                "unusual host or user a plain name in ~/.ssh/config."
            )
        user = ["-l", parts["user"]] if parts["user"] else []
        port = ["-p", parts["port"]] if parts["port"] else []
        path = parts["path"] or "/"
        path = path[1:] if path == "/" or path.startswith("/~") else path
        return cls(parts["server"], [*user, *port, "--", parts["name"] or parts["numbers"]], path)


async def start(address: Address, command: str) -> Process:
    """In a session of its own, it can neither draw on our terminal nor read our keys."""
    try:
        return await asyncio.create_subprocess_exec(
            "ssh",
            *(f"-o{option}" for option in _OPTIONS),
            *address.destination,
            f"{command} serve --stdio",
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},  # a jump host has no BatchMode
            start_new_session=True,
        )
    except FileNotFoundError:
        raise UserError("ssh is not on the PATH: install OpenSSH's client.") from None


def diagnose(address: Address, command: str, status: int | None, said: str) -> Exception:
    """Why the far end never greeted us: a UserError if a person must act, else an OSError."""
    server = address.server
    login = shlex.join(["ssh", *(word for word in address.destination if word != "--")])
    if status == _SSH_FAILED:
        if "IDENTIFICATION HAS CHANGED" in said:
            return UserError(
                f"The host key of {server} has changed. Run `{login}`, and find out why."
            )
        if "Host key verification failed" in said:
            return UserError(
                f"The host key of {server} is not known. Run `{login}` once, and check it."
            )
        if re.search(r"Permission denied \(|Too many authentication failures", said):
            return UserError(
                f"{server} refused your key. Load it with ssh-add, or install it with "
                f"ssh-copy-id, until `{login}` asks for nothing."
            )
    elif status == _NOT_FOUND or "command not found" in said.lower():
        return UserError(
            f"`{command}` was not found on {server}. Install it there, or give this source a "
            'command in the config, such as command = "~/.local/bin/aep-tui" or "uvx aep-tui".'
        )
    elif status == _WRONG_USAGE and "--stdio" in said:
        return UserError(f"The aep-tui on {server} is too old to serve. Upgrade it there.")
    return ConnectionError(last_words(said) or f"`{command}` ended without a word")


def last_words(said: str) -> str:
    lines = said.strip().splitlines()
    return one_line(lines[-1].removeprefix("ssh: "), 200) if lines else ""
