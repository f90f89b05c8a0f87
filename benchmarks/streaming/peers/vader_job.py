"""The scorer's job, done with VADER: a post in, the post with a label and scores out."""

from datetime import UTC, datetime

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

_analyzer = SentimentIntensityAnalyzer()


def score(post):
    scores = _analyzer.polarity_scores(post["text"])
    compound = scores["compound"]
    post.update(
        received_at=datetime.now(UTC).isoformat(),
        label="positive" if compound >= 0.05 else "negative" if compound <= -0.05 else "neutral",
        confidence=abs(compound),
        probabilities={
            "negative": scores["neg"],
            "neutral": scores["neu"],
            "positive": scores["pos"],
        },
        model="vader",
        brands=[],
    )
    return post
