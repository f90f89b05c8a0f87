"""A running scorer, and the brands that the page edits."""

from contextlib import closing

from stream.settings import Settings
from stream.tools.replay.rescoring import rescoring_pipeline
from stream.watch.topic import WatchTopic
from tests.support.kafka import flags, free_port, produce, read_json, scrape


def test_a_scorer_starts_with_the_saved_brands_and_follows_edits(kafka_settings, topics, spawn):
    port, sent = free_port(), []

    def send(*texts):
        sent.extend(texts)
        produce(kafka_settings, topics.raw, [{"id": text, "text": text} for text in texts])

    def wait_for(*brands):
        def has_caught_up():
            metrics = scrape(port)
            series = metrics.series("polarity_brand_mentions_total")
            is_done = metrics.total("polarity_raw_records_total") == len(sent)
            return is_done and {each.labels["brand"] for each in series} == set(brands)

        scorer.wait_until(has_caught_up)

    with closing(WatchTopic(kafka_settings)) as watch:
        watch.start()
        assert watch.loaded.wait(60)
        watch.save("brand", "Acme", {"match": ["acme"]}, "Ada")
        send("acme waits for the scorer", "zest is unknown")
        options = ["--effort", "fast", "--metrics-port", port, *flags(kafka_settings)]
        scorer = spawn("scorer", *options, env={"POLARITY_SCORER__ONLY_BRANDS": "true"})
        wait_for("Acme")

        watch.save("brand", "Broken", {"query": "acme AND ("}, "another client")
        watch.save("brand", "Zest / Café ☕", {"query": "zest -lemon"}, "Ada")
        wait_for("Acme", "Zest / Café ☕")
        send("zest beats acme", "lemon zest")
        wait_for("Acme", "Zest / Café ☕")
        assert scrape(port).total("polarity_brand_mentions_total", brand="Acme") == 2
        rescoring = rescoring_pipeline(Settings(kafka=kafka_settings))
        assert rescoring.brands.names == ["Acme", "Zest / Café ☕"]

        watch.save("brand", "Acme", None, "Ada")
        watch.save("brand", "Zest / Café ☕", None, "Ada")
        wait_for()
        send("with no brand, acme and all else is kept")
        wait_for()

    scored = read_json(kafka_settings, topics.scored)
    assert {post["id"]: [each["name"] for each in post["brands"]] for post in scored} == {
        "acme waits for the scorer": ["Acme"],
        "zest beats acme": ["Zest / Café ☕", "Acme"],
        "with no brand, acme and all else is kept": [],
    }
    assert scorer.log.count("Ignoring the saved rule of brand 'Broken'") == 1
    assert scorer.stop() == 0
