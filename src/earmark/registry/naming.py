"""How a record's contents are named and described in MLflow."""

import re
import shlex
from collections.abc import Mapping

from earmark.evaluation.gate import agreement_figures
from earmark.evaluation.markup import escape
from earmark.evaluation.record import Plan, Record
from earmark.hashing import fingerprint

LONGEST_LABEL = 200


def metric_name(group: str, label: str) -> str:
    """A name that MLflow accepts. Other characters become their code, so no two labels collide."""
    unsafe = r"[^\w /-]|(?<!\w)/|/(?!\w)"
    name = re.sub(unsafe, lambda match: f".{ord(match[0]):x}-", label)
    name = f"_{name}" if name.startswith(".") else name
    if len(name) > LONGEST_LABEL:
        name = name[: LONGEST_LABEL - 20] + fingerprint(label)
    return f"{group}/{name}"


def run_params(plan: Plan) -> dict[str, str]:
    params = plan.params | {"code": plan.variant["code"]}
    return {name: str(value) for name, value in params.items()}


def run_name(plan: Plan, first: tuple[Mapping[str, str], str] | None) -> str:
    """The system, and what sets this run apart from its first one's params and corpus."""
    if not first:
        return plan.title
    params, corpus = first
    changes = [f"{k}={v}" for k, v in run_params(plan).items() if params.get(k, v) != v]
    if corpus != plan.corpus.hash:
        changes = [change for change in changes if not change.startswith("data.")]
        changes.append(f"on {plan.corpus.name} ({plan.corpus.hash[:4]})")
    return " ".join([plan.title, *changes])[:LONGEST_LABEL]


def run_metrics(record: Record) -> dict[str, float]:
    metrics = record.metrics | {
        "training_seconds": sum(record.seconds.values()),
        "model_megabytes": record.model_bytes / 1e6,
        **record.size_metrics,
    }
    for group, values in ("scene", record.scene_accuracy), ("device", record.device_accuracy):
        metrics |= {metric_name(f"{group}_accuracy", label): v for label, v in values.items()}
    if figures := agreement_figures(record):
        metrics |= {"node_agreement/training": figures[0], "node_agreement/unseen": figures[1]}
    return metrics


def fold_metrics(record: Record, fold: str) -> dict[str, float]:
    metrics = record.fold_metrics[fold] | {"training_seconds": record.seconds[fold]}
    if (agreement := record.agreement.get(fold)) and agreement.test is not None:
        metrics |= {f"node_agreement/view{n}": v for n, v in enumerate(agreement.views, 1)}
        metrics |= {"node_agreement/training": max(agreement.views)}
        metrics |= {"node_agreement/test": agreement.test}
    return metrics


def outside_data_tag(plan: Plan) -> dict[str, str]:
    return {"outside_data": ", ".join(plan.outside_data)} if plan.outside_data else {}


def version_tags(record: Record) -> dict[str, str]:
    corpus = record.corpus
    tags = record.score.tags
    tags |= {"shortcut": ", ".join(corpus.shortcuts)} if corpus.shortcuts else {}
    tags |= outside_data_tag(record)
    return tags | {"corpus": corpus.name} | {name: str(flag) for name, flag in corpus.flags.items()}


def version_description(record: Record, reference: str) -> str:
    """The same as its run's, and how to use it."""
    command = shlex.join(["earmark", "predict", "--model", reference, "clip.wav"])
    python = f'earmark.load({reference!r}).predict("clip.wav")'
    return f"{description(record)}\n\n    {command}\n\nOr in Python:\n\n    {python}"


def description(record: Record) -> str:
    """What a model is, its corpus, its scores and its classes, in Markdown."""
    corpus, metrics = record.corpus, record.metrics
    paragraphs = [
        f"{record.title}. {record.summary}.",
        f"Accuracy {metrics['accuracy']:.1%} (95% interval {metrics['accuracy_low']:.1%} to "
        f"{metrics['accuracy_high']:.1%}) on {corpus.name} ({corpus.tested}, hash "
        f"{corpus.hash[:8]}).",
        *filter(None, [record.score.edit_summary]),
        *corpus.caveats,
        *(f"It uses outside data, through {name}." for name in record.outside_data),
        f"Scenes: {', '.join(corpus.scenes)}."[:2000],
    ]
    return "\n\n".join(escape(paragraph, "markdown") for paragraph in paragraphs)
