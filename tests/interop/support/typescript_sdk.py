"""The official TypeScript SDK, run by `typescript/client.ts` in a child process."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import prerequisites
from .forms import approve_and_sign_in
from .process import Child, running
from .sdk import Answer, Mode, Outcome, SdkClient


class _TypeScriptClient:
    def __init__(self, child: Child) -> None:
        self._child = child

    def _run(self, command: Mapping[str, object]) -> Any:
        self._child.write_line(json.dumps(command))
        while "open" in (reply := json.loads(self._child.read_line())):
            approve_and_sign_in(reply["open"])
        return reply["result"]

    def protocol_version(self) -> str:
        return str(self._run({"do": "version"}))

    def tool_names(self) -> list[str]:
        return list(self._run({"do": "list"}))

    def call(self, tool: str, arguments: Mapping[str, object], answer: Answer = "decline") -> Outcome:
        result = self._run({"do": "call", "tool": tool, "arguments": arguments, "answer": answer})
        return Outcome(result["text"], result["isError"], result["questions"])


@contextmanager
def connect(mcp_url: str, mode: Mode) -> Iterator[SdkClient]:
    with running(prerequisites.node(), prerequisites.INTEROP / "typescript" / "client.ts", mcp_url, mode) as child:
        client = _TypeScriptClient(child)
        # The child signs in before it answers its first command.
        client.protocol_version()
        yield client
