"""A Dask scheduler and one-thread workers on loopback, each a process of its own."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from distributed import Client


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@contextmanager
def start_cluster(folder, n_workers, *worker_options, env=None):
    file = folder / "scheduler.json"
    file.unlink(missing_ok=True)
    shared = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]

    def start(role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *shared, *options]
        process = stack.enter_context(subprocess.Popen(command, env=env, stderr=log))
        stack.callback(process.kill)
        return process

    with (folder / "cluster.log").open("a") as log, ExitStack() as stack:
        scheduler = start("scheduler", "--port", "0")
        own = ["--nthreads", "1", "--no-nanny", "--local-directory", folder, *worker_options]
        workers = [start("worker", *own) for _ in range(n_workers)]
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(n_workers, timeout=60)
            address = client.scheduler.address
        yield Cluster(address, scheduler, workers)
