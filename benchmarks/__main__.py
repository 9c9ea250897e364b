"""Run the benchmarks: `make bench`, or `make bench ARGS="forests --project DIR"`."""

import argparse
import os
from pathlib import Path

PARTS = "stages", "interfaces", "decoding", "features", "forests", "cnn", "recipe", "dropcnn"
ON_REQUEST = "gate", "store", "unknown", "suspects", "released", "scale", "cluster"
ON_REQUEST += "locations", "clustering"
ON_REQUEST += "profiles", "rival"  # these take hours
ON_ONE_CORE = {"features", "forests", "cnn", "recipe"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS + ON_REQUEST)}")
parser.add_argument("--project", type=Path, default=Path("build/bench"), help="`stages` makes it")
parser.add_argument("--size", default="full", help="of the demo of `stages` and `released`")
parser.add_argument("--scenes", type=int, help="in that demo, or among the labels of `--draws`")
parser.add_argument("--trees", type=int, default=25, help="in each forest of full trees")
parser.add_argument("--width", type=float, default=1.0, help="of dropcnn")
parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of `profiles`")
parser.add_argument("--corpus", type=Path, help="of `rival` (ESC-10), `locations` or `released`")
parser.add_argument("--only", nargs="+", default=[], help="systems, or models of the rival")
parser.add_argument("--minutes", type=float, default=600, help="of CPU, at which a rival stops")
parser.add_argument("--clips", type=int, default=50_000, help="of `scale` and `clustering`")
parser.add_argument("--draws", type=int, default=0, help="of random labels, for `locations`")
options = parser.parse_args()


def run(part: str) -> None:
    from earmark.project.layout import Project

    project = Project(options.project.resolve())
    if part in ("cnn", "dropcnn"):
        from benchmarks import networks

        return networks.cnn() if part == "cnn" else networks.dropcnn(options.width)
    from benchmarks import (
        cluster,
        decoding,
        doubts,
        features,
        forests,
        gate,
        interfaces,
        locations,
        pipeline,
        profiles,
        released,
        rival,
        scale,
        store,
    )

    actions = {
        "stages": lambda: pipeline.stages(project.root, options.size, options.scenes),
        "interfaces": lambda: interfaces.main(project),
        "decoding": decoding.main,
        "features": features.main,
        "forests": lambda: forests.main(project, options.trees),
        "recipe": lambda: pipeline.published_recipe(project),
        "cluster": lambda: cluster.main(project),
        "locations": lambda: locations.compare_accuracy(
            options.corpus.resolve(), options.only or ["fusion"], options.draws, options.scenes or 3
        ),
        "clustering": lambda: locations.time_clustering(options.clips),
        "gate": gate.main,
        "store": lambda: store.main(project),
        "unknown": lambda: doubts.unknown(project),
        "suspects": lambda: doubts.suspects(project, options.seeds),
        "profiles": lambda: profiles.main(project, options.seeds),
        "released": lambda: released.main(options.corpus, options.size, options.only),
        "scale": lambda: scale.main(options.clips, options.only or ["fusion", "cnn"]),
        "rival": lambda: rival.main(
            options.corpus.resolve(), Path("build/rival").resolve(), options.only, options.minutes
        ),
    }
    return actions[part]()


if unknown := set(options.parts) - {*PARTS, *ON_REQUEST}:
    parser.error(f"unknown parts: {', '.join(unknown)}")
for part in options.parts or PARTS:
    # Each part gets a process of its own, since libraries fix their threads as they load.
    if (child := os.fork()) == 0:
        if part in ON_ONE_CORE:
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            os.environ["OMP_NUM_THREADS"] = "1"
        print(f"## {part}\n", flush=True)
        run(part)
        raise SystemExit
    if os.waitpid(child, 0)[1]:
        raise SystemExit(1)
