"""Prints one section, named by its module, as Markdown."""

import importlib
import sys

for table in importlib.import_module(f"peers.{sys.argv[1]}").run():
    print(table.markdown(), end="\n\n", flush=True)
