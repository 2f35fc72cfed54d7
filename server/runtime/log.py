"""The recorder's log, which is its stderr. Most runs say nothing, and need not import `logging`."""


def note(text: str, *, with_traceback: bool = False) -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger(__package__).warning("%s", text, exc_info=with_traceback)
