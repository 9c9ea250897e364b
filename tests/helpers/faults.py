"""Inject a fault into a running command, at one of its changes to the project's files."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

import psutil
import pytest
from watchdog import events
from watchdog.observers import Observer

from helpers.processes import wait_until

CHANGE_EVENTS = [
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]
FILLER_NAME = "filler"


class CommandResult(NamedTuple):
    change_count: int
    status: int
    stdout: str
    stderr: str


def kill_process_group(process, mount_point):
    os.killpg(process.pid, signal.SIGKILL)


def kill_earmark_process(process, mount_point):
    """Kill Earmark only, as the kernel does when memory runs out. DVC and the workers survive."""
    for candidate in [process, *process.children(recursive=True)]:
        if any(argument.endswith("bin/earmark") for argument in candidate.cmdline()):
            candidate.kill()
            return
    process.kill()


def send_interrupt(process, mount_point):
    os.killpg(process.pid, signal.SIGINT)


def fill_disk(process, mount_point):
    os.killpg(process.pid, signal.SIGSTOP)  # Otherwise the command would run on meanwhile.
    with suppress(OSError), (mount_point / FILLER_NAME).open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**20))
    os.killpg(process.pid, signal.SIGCONT)


FAULTS = (kill_process_group, kill_earmark_process, send_interrupt, fill_disk)


@contextmanager
def mount_small_disk(mount_point):
    command = ["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", mount_point]
    if subprocess.run(command).returncode:
        pytest.skip("needs permission to mount a tmpfs")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", mount_point], check=True)


def run_with_fault(root, command, environment, fault=None, change_number=None):
    """Run `command` in `root`, and call `fault` at its change `change_number`, counted from 1."""
    change_numbers = count(1)

    def handle_change(_):
        if next(change_numbers) == change_number:
            with suppress(ProcessLookupError, psutil.Error):
                fault(process, root.parent)

    handler = events.FileSystemEventHandler()
    handler.on_any_event = handle_change
    observer = Observer()
    observer.schedule(handler, root, recursive=True, event_filter=CHANGE_EVENTS)
    observer.start()
    process = psutil.Popen(
        command,
        cwd=root,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell makes its background jobs ignore SIGINT, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        if fault is fill_disk and command[0] == "dvc":
            _free_disk_if_dvc_blocks(process, root.parent)
        stdout, stderr = process.communicate(timeout=200)  # This waits for orphaned workers too.
        wait_until(lambda: not _has_live_process(session_id=process.pid), timeout=20)
    finally:
        with suppress(ProcessLookupError):
            kill_process_group(process, root.parent)
        observer.stop()
        observer.join()
        (root.parent / FILLER_NAME).unlink(missing_ok=True)
    return CommandResult(next(change_numbers) - 1, process.returncode, stdout[-300:], stderr)


def _free_disk_if_dvc_blocks(process, mount_point):
    """DVC itself may retry until there is space (see docs/recovery.md), but Earmark must not."""
    try:
        process.communicate(timeout=60)
    except subprocess.TimeoutExpired:
        assert not any("earmark" in child.name() for child in process.children(recursive=True))
        print("DVC was blocked on the full disk.")
        (mount_point / FILLER_NAME).unlink(missing_ok=True)


def _has_live_process(session_id):
    for process in psutil.process_iter(["status"]):
        with suppress(ProcessLookupError):
            is_alive = process.info["status"] != psutil.STATUS_ZOMBIE
            if is_alive and os.getsid(process.pid) == session_id:
                return True
    return False
