"""`pollenfast info`."""

from argparse import ArgumentParser, Namespace

from .outcome import DONE

SUMMARY = "show versions, instruction sets, threads and GPUs"


def add_arguments(parser: ArgumentParser) -> None:
    """This command takes none."""


def run(args: Namespace) -> int:
    from ..workflows.info import describe_installation

    facts = describe_installation()
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {value}")
    return DONE
