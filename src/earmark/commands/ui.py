"""`earmark ui`."""

import webbrowser
from contextlib import suppress

from earmark.project.layout import Project
from earmark.project.tracking import open_registry
from earmark.registry.pages import runs_page, serving_pages
from earmark.stages.track import synchronise


def show_runs(project: Project, *, port: int, in_browser: bool) -> None:
    with open_registry(project) as registry:
        synchronise(project, registry.store)
        uri, page = registry.client.tracking_uri, runs_page(registry.store)
    with suppress(KeyboardInterrupt), serving_pages(uri, port) as (address, server):
        print(address + page, flush=True)
        if in_browser:
            webbrowser.open(address + page)
        if server:
            print("Press Ctrl-C to stop.", flush=True)
            server.wait()
