"""A running page is backed up while posts flow, and restored into a desk that is running."""

import json
import re
import threading
import time

from stream.models.store import ModelStore
from stream.tools.up.folder import DataFolder
from tests.support.kafka import flags, free_port, fresh_settings, http_get, produce, scrape
from tests.support.people import TOKEN, holder
from tests.support.published import sample_labels
from tests.support.receivers import web_receiver
from tests.support.web import PageClient, iso, scored

# Such posts stay out of the figures that are compared.
LONG_AGO = {"mode": "replay", "created_at": iso(10**9), "lang": "en"}
# The desk of another test may be starting on the usual ports.
OWN_PORTS = {
    f"POLARITY_{table}__METRICS_PORT": "0" for table in ("SCORER", "TRAINER", "ALERTER", "INGEST")
}


def test_a_restored_desk_gives_the_same_figures_and_carries_on(
    new_deployment, broker, small_models, spawn, polarity, tmp_path
):
    data, file = tmp_path / "desk", tmp_path / "backup.zip"
    port, kafka = free_port(), fresh_settings(broker)
    up = spawn("up", "--data", data, "--port", port, *flags(kafka), env=OWN_PORTS)
    old = new_deployment(
        brands=[{"name": "Acme"}],
        web={"token": TOKEN, "allow_private_urls": True},
        trainer={"every": 0.1, "min_labels": 200},
    )
    labels = [each | {"text": f"{each['text']} Acme"} for each in sample_labels(400)]
    about = {"ago": 60, "lang": "en", "brands": {"Acme": "neutral"}}
    posts = [scored(each["id"], each["text"], **about) for each in labels[:150]]
    old.send("labeled", *labels[:100])
    old.send("models")
    with ModelStore(old.kafka) as models:
        models.publish(small_models[0])
    web = spawn("web", "--port", 0, "--config", old.config)
    admin = holder(PageClient(web), TOKEN)
    period = f"from={iso(int(time.time()) - 3600)}&to={iso(int(time.time()) + 3600)}"

    def figures(visitor):
        routes = ["overview", "posts", "themes", "incidents", "inbox", "brands", "people", "alerts"]
        found = {route: visitor.do("GET", f"{route}?{period}") for route in routes[:3]}
        found |= {route: visitor.do("GET", route) for route in routes[3:]}
        del found["overview"]["stored"]  # It takes in the posts that flow meanwhile.
        return found | {
            "themes": [theme for theme in found["themes"]["themes"] if not theme["suggested"]],
            "handling": visitor.do("GET", "handling?id=sample-1"),
            "model": visitor.do("GET", "model")["serving"]["version"],
        }

    def is_settled(visitor):
        status = visitor.do("GET", "status")
        return not status["lag"] and status["history"]["state"] == "idle"

    with web_receiver() as hook:
        rule = {"on": ["query"], "query": "strike", "notify": [f"json://{hook.address}"]}
        admin.do("PUT", "alerts/Strikes", rule)
        admin.do("PUT", "brands/Rivalco", {"match": ["rivalco"]})
        admin.do("PUT", "themes/Bags", {"query": "bag"})
        old.send("scored", *posts, scored("bag", "Rivalco lost my bag in the strike", lang="en"))
        web.wait_until(lambda: admin.do("GET", "status")["posts"] == 151)
        link, key = admin.invite("Ana", "editor"), admin.do("POST", "keys", {"name": "Shop"})
        admin.do("POST", "assignments", {"id": "sample-1", "to": "Ana"})
        admin.do("POST", "notes", {"id": "sample-1", "text": "On it"})
        web.wait_until(lambda: '"sent"' in json.dumps(admin.do("GET", "incidents")))
        web.wait_until(lambda: admin.do("GET", "posts?theme=Bags&brand=Rivalco")["posts"])
        web.wait_until(lambda: is_settled(admin))
        before = figures(admin)
        assert before["overview"]["current"]["net_interval"], before["overview"]["current"]
        assert [(theme["name"], theme["posts"]) for theme in before["themes"]] == [("Bags", 1)]

        confirmed, stop = [], threading.Event()

        def flow():
            while not stop.is_set():
                post = scored(f"flow-{len(confirmed)}", **LONG_AGO)
                old.send("scored", post)
                confirmed.append(post["id"])

        old.send("raw", {"id": "unscored", "text": "Rivalco is next", **LONG_AGO})
        (flowing := threading.Thread(target=flow)).start()
        try:
            web.wait_until(lambda: confirmed)
            promised = {"unscored", *confirmed}
            old.back_up(file)
        finally:
            stop.set()
            flowing.join()
        web.kill()

        up.wait_for_log("The page is at", 280)
        polarity("restore", file, "--data", data)
        assert DataFolder(data).user().is_ready
        # A desk does not wait for its sources, though the page's answer takes them in.
        status, reason = http_get(port, "/readyz")
        assert status == 200 or reason.startswith("Other parts are not ready"), reason
        page = PageClient(up)
        admin = holder(page, TOKEN)
        up.wait_until(lambda: admin.send("GET", "post?id=unscored").status == 200)
        up.wait_until(lambda: is_settled(admin))
        # An alerter that started before the indexer says so until its next check.
        up.wait_until(lambda: not admin.do("GET", "incidents")["problem"])
        assert figures(admin) == before
        assert all(admin.do("GET", f"post?id={each}") for each in promised)
        assert holder(page, link).signed_in().do("GET", "status")["person"]["name"] == "Ana"

        post = {"id": "later", "text": "Rivalco and Acme"}
        holder(page, key["secret"]).do("POST", "posts", {"posts": [post]})
        produce(kafka, f"{kafka.prefix}.labeled", labels[100:])
        up.wait_until(lambda: admin.do("GET", "model")["serving"]["version"] != before["model"])
        up.wait_until(lambda: admin.send("GET", "post?id=later").status == 200)
        brands = admin.do("GET", "post?id=later")["post"]["brands"]
        assert sorted(brand["name"] for brand in brands) == ["Acme", "Rivalco"]
        up.wait_until(lambda: admin.do("GET", "trainer")["trainer"]["labels"] == 400)
        alerter = int(re.findall(r"alerter +http://\S+:(\d+)", up.log)[-1])
        up.wait_until(lambda: scrape(alerter).total("polarity_alerter_checked_timestamp_seconds"))
        assert (len(hook.received), len(admin.do("GET", "incidents")["incidents"])) == (1, 1)
    assert admin.do("GET", "status")["losses"] == []
    assert "Traceback" not in up.log
