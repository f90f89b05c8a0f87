"""Accuracy against speed."""

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter


def draw(accuracy, speed, path):
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, rate in speed["posts_per_second"].items():
        recall, ours = accuracy["tweeteval"][name]["macro_recall"], name == "starter"
        axes.scatter(rate, recall, s=90 if ours else 50, color="#1f6feb" if ours else "#6e7781")
        label = "polarity-stream" if ours else name
        axes.annotate(label, (rate, recall), (0, 9), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="posts a second, one core", ylabel="TweetEval macro recall")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.margins(0.15)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
