"""The real command with one thing changed: python -m tests.benchmarks.patched CHANGE run ...

Its last line is the CPU time that its workers took.
"""

import atexit
import os
import sys
import time

from evstore_cli.main import console


def first_draw():
    """Print the time at which the first lanes are handed to the workers."""
    from evstore.search.walks.sources import Live

    walks = Live.walks

    def announced(*arguments):
        Live.walks = walks
        print(time.time())
        return walks(*arguments)

    Live.walks = announced


def unrecorded():
    """Hash, append and publish no round."""
    from evstore.store.appender import Appender
    from evstore.store.hashes import CHECKPOINT, CLOSING, ROUND

    append = Appender.append

    def dropping(appender, occasion, *arguments):
        if occasion not in (ROUND, CHECKPOINT, CLOSING):
            append(appender, occasion, *arguments)

    Appender.append = dropping


def nothing():
    """The control."""


if __name__ == "__main__":
    {"first-draw": first_draw, "unrecorded": unrecorded, "nothing": nothing}[sys.argv.pop(1)]()
    atexit.register(lambda: print(os.times().children_user))
    console()
