"""Starts the command line quickly, and so that Ctrl-C is quiet at any moment."""

import gc
import signal


def _interrupt(number: int, frame: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second one does not wait for the clean-up.
    raise KeyboardInterrupt


def run() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # Imports make most of a short run's objects, and none of them is garbage.
    gc.set_threshold(50_000)
    try:
        from hvsm.cli import main

        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
