"""The whole pipeline on real tweets: score, learn from their labels, and switch while running."""

import csv
import gzip

import ensemble
from ensemble.evaluation.metrics import evaluate
from tests.support.kafka import flags, free_port, produce, read_json, scrape

ROWS, DISTINCT_IDS = 14_640, 14_485


def test_a_better_model_is_learnt_from_airline_tweets_and_swapped_in(
    shared, spawn, polarity, kafka_settings, topics, model_store, tmp_path
):
    tweets = shared / "data/airline/Tweets.csv.gz"
    with gzip.open(tweets, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    labelled = tmp_path / "labelled.csv"
    with labelled.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows[::10])
    where, scorer_port, trainer_port = flags(kafka_settings), free_port(), free_port()
    env = {"POLARITY_SCORER__SESSION_TIMEOUT": "60"}  # A rebalance would repeat some posts.
    scorer = spawn("scorer", *where, "--effort", "fast", "--metrics-port", scorer_port, env=env)
    timing = ["--every", 1, "--min-labels", 1400]
    trainer = spawn("trainer", *where, *timing, "--metrics-port", trainer_port)
    scorer.wait_until_ready(scorer_port)
    trainer.wait_until_ready(trainer_port)
    starter = ensemble.load()

    polarity("replay", labelled, "--labels", *where)
    trainer.wait_until(
        lambda: scrape(trainer_port).total("polarity_retrainings_total", outcome="promoted"), 240
    )
    winner = model_store.load(model_store.catch_up().serving)
    scorer.wait_until(
        lambda: scrape(scorer_port).total("polarity_model_info", version=winner.version)
    )
    polarity("replay", tweets, *where)
    later = [
        {"id": row["tweet_id"], "text": row["text"], "label": row["airline_sentiment"]}
        for row in rows[5::100]
    ]
    produce(kafka_settings, topics.labeled, later)

    total = len(rows[::10]) + ROWS
    scored = read_json(kafka_settings, topics.scored, at_least=total)
    after_the_switch = [post for post in scored if post["model"] == winner.version]
    assert len(after_the_switch) >= ROWS
    assert len({post["id"] for post in after_the_switch}) == DISTINCT_IDS
    assert {post["model"] for post in scored} == {starter.version, winner.version}

    learnt = {row["text"] for row in rows[::10]}
    unseen = [(row["text"], row["airline_sentiment"]) for row in rows if row["text"] not in learnt]
    texts, labels = map(list, zip(*unseen, strict=True))
    before, after = (evaluate(model, texts, labels).macro_f1 for model in (starter, winner))
    print(f"Macro F1 on {len(texts)} unseen tweets: {before:.3f} before, {after:.3f} after")
    assert after > before + 0.02

    scorer.wait_until(lambda: scrape(scorer_port).total("polarity_posts_scored_total") == total)
    weights = scrape(scorer_port).series("polarity_model_member_weight")
    assert {each.labels["member"]: each.value for each in weights} == winner.member_weights
    trainer.wait_until(
        lambda: (
            scrape(trainer_port).total("polarity_labels_received_total")
            == len(rows[::10]) + len(later)
        )
    )
    members = trainer.wait_until(
        lambda: scrape(trainer_port).series("polarity_live_member_accuracy_ratio")
    )
    assert {each.labels["member"] for each in members} == set(winner.at("full").member_weights)
    training = scrape(trainer_port)
    assert 0.5 < training.total("polarity_live_accuracy_ratio") < 1
    assert training.total("polarity_retraining_duration_seconds_count") == 1
    gate = {each.labels["model"]: each.value for each in training.series("polarity_gate_log_loss")}
    assert gate["challenger"] < min(gate["champion"], gate["baseline"])
    assert (scorer.stop(), trainer.stop()) == (0, 0)
