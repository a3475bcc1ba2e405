"""The class that trace generators derive from."""

from collections.abc import Callable, Iterable

from ptxemu._native import Event, Instruction, LaunchInfo


class TraceGenerator:
    """Watches launches. Override the methods that you need: the others are never called.

    An exception in any of them stops the launch, and is raised by the call that made it.
    """

    def begin_launch(self, launch: LaunchInfo, /) -> None:
        """A launch is about to run."""

    def subscribe(self, instruction: Instruction, /) -> bool:
        """Whether it wants this instruction's events. Asked once a launch for each; the rest run at full speed."""
        return True

    def operands(self, instruction: Instruction, /) -> Iterable[int]:
        """The operands, counted from 0, whose `Event.values` it wants. Asked for each that it subscribed to."""
        return ()

    def begin_block(self, block: tuple[int, int, int], /) -> None:
        """A block is about to run."""

    def event(self, event: Event, /) -> None:
        """A warp is about to execute an instruction."""

    def post_event(self, event: Event, /) -> None:
        """A warp has executed an instruction."""

    def end_block(self, block: tuple[int, int, int], /) -> None:
        """Every thread of a block has exited."""

    def end_launch(self) -> None:
        """The launch has finished, faulted, or been stopped by an exception."""


def hooks(generator: TraceGenerator) -> dict[str, Callable[..., object] | None]:
    """Each method, or None if it isn't overridden."""
    found = {}
    for name, default in vars(TraceGenerator).items():
        if not name.startswith("_"):
            method = getattr(generator, name)
            found[name] = None if getattr(method, "__func__", None) is default else method
    return found
