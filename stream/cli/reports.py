"""What `train` and `evaluate` print. Plain tables, so that a narrow terminal cuts no figure."""

from pathlib import Path
from typing import Any

from tabulate import tabulate

from ensemble.combine.trace import format_trace
from ensemble.evaluation.metrics import Evaluation


def print_training(description: dict[str, Any], path: Path) -> None:
    """A fitted model's selection trace, members and scores."""
    counts, scores = description["counts"], description["scores"]
    members = [
        (member["name"], member["weight"], 100 * member["f1"]) for member in description["members"]
    ]
    adapted = f", adapted from {description['base']}" if description["base"] else ""
    _print_sections(
        "Selection\n" + format_trace(description["selection"]),
        tabulate(members, ["member", "weight", "F1 %"], floatfmt=("", ".3f", ".1f")),
        f"Trained on {sum(counts.values()):,} texts: "
        + ", ".join(f"{count:,} {name}" for name, count in counts.items())
        + f"\nOut of fold: accuracy {scores['accuracy']:.1%}, macro F1 {scores['macro_f1']:.1%}, "
        f"macro recall {scores['macro_recall']:.1%}, log loss {scores['log_loss']:.3f}"
        f"\nSaved model {description['version']}{adapted} to {path}",
    )


def print_evaluation(figures: Evaluation, version: str) -> None:
    """The overall figures, those of each class, and the confusion matrix."""
    overall = [
        ("accuracy", f"{figures.accuracy:.1%}"),
        ("macro F1", f"{figures.macro_f1:.1%}"),
        ("log loss", f"{figures.log_loss:.3f}"),
        ("calibration error", f"{figures.calibration_error:.1%}"),
        (
            "net sentiment",
            f"{100 * figures.net_sentiment:+.1f} against a true "
            f"{100 * figures.true_net_sentiment:+.1f}: "
            f"{100 * figures.net_sentiment_error:.1f} points off",
        ),
    ]
    by_class = [
        (name, 100 * scores.precision, 100 * scores.recall, 100 * scores.f1, scores.support)
        for name, scores in figures.per_class.items()
    ]
    macro = (figures.macro_precision, figures.macro_recall, figures.macro_f1)
    _print_sections(
        f"Model {version} on {figures.count:,} texts",
        tabulate(overall, tablefmt="plain", disable_numparse=True),
        tabulate(
            [*by_class, ("macro", *(100 * share for share in macro), figures.count)],
            ["class", "precision %", "recall %", "F1 %", "texts"],
            floatfmt=".1f",
        ),
        tabulate(
            figures.confusion, ["true \\ predicted", *figures.classes], showindex=figures.classes
        ),
    )


def _print_sections(*sections: str) -> None:
    print("\n\n".join(section.rstrip() for section in sections))
