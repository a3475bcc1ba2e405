"""The `ptxemu` command."""

import signal
import sys

from ptxemu import _native


def main() -> int:
    """Runs the command line with the signals as they were before Python started, for `exec` hands them on."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGXFSZ"):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return _native.main(["ptxemu", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
