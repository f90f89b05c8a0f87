"""The curves as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

_KINDS = {"lstm": ("LSTM", "#0072b2"), "bilstm": ("Bidirectional", "#d55e00")}
_RULES = {"mean": ("mean", "-"), "majority": ("vote", "--")}
_TITLES = {"dev": "Development set", "test": "Test set"}


def draw(curves: dict, path: Path) -> None:
    """A panel for each split, with a line for each kind of network and each rule."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (split, title) in zip(panels, _TITLES.items(), strict=True):
        for kind, (name, colour) in _KINDS.items():
            for rule, (rule_name, dashes) in _RULES.items():
                accuracies = curves[kind][split][rule]
                sizes = range(1, len(accuracies) + 1)
                panel.plot(sizes, accuracies, dashes, color=colour, label=f"{name}, {rule_name}")
        panel.set(title=title, xlabel="Networks in the bag")
        panel.grid(color="0.9")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("SST-5 accuracy, %")
    panels[1].legend(loc="lower right", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, metadata={"Software": None})
