"""The one face that both SDKs show to the tests."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

#: "legacy" opens with `initialize`; "auto" tries `server/discover` first. Both SDKs use these words.
Mode = Literal["legacy", "auto"]
Answer = Literal["accept", "decline"]


@dataclass(frozen=True)
class Outcome:
    text: str
    is_error: bool
    #: What the server asked the person during the call.
    questions: list[str]


class SdkClient(Protocol):
    def protocol_version(self) -> str: ...

    def tool_names(self) -> list[str]: ...

    def call(self, tool: str, arguments: Mapping[str, object], answer: Answer = "decline") -> Outcome: ...


#: Is told only the MCP URL, and gives a client that has signed in.
Connect = Callable[[str, Mode], AbstractContextManager[SdkClient]]
