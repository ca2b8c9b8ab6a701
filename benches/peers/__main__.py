"""Prints one section, named by its module, as Markdown."""

import importlib
import os
import sys

# Some peers start threads whatever the environment says.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

for table in importlib.import_module(f"peers.{sys.argv[1]}").run():
    print(table.markdown(), end="\n\n", flush=True)
