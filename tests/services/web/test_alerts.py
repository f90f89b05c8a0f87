"""Alert rules and their addresses, through the API."""

import json

from tests.support.people import holder
from tests.support.receivers import mail_receiver, web_receiver

SLACK = "https://hooks.slack.com/services/T0/B0/s3cret"


def test_an_admin_saves_a_rule_whose_address_is_never_sent_back(guarded_site):
    admin, route = guarded_site.admin, "alerts/Bags / coats"
    editor = holder(guarded_site, admin.invite("Alert editor", "editor"))
    # Paused, so that nothing is ever sent to that address.
    rule = {"brand": "acme", "on": ["volume", "negative"], "paused": True}

    def saved(person=admin):
        answer = person.send("GET", "alerts")
        assert b"s3cret" not in answer.body
        return next((each for each in answer.json["alerts"] if "Bags" in each["name"]), None)

    for method, path in (("PUT", route), ("DELETE", route), ("POST", "alert-test")):
        assert editor.send(method, path, rule | {"notify": [SLACK]}).status == 403
    assert "s3cret" not in json.dumps(admin.do("PUT", route, rule | {"notify": [SLACK]}))
    first = saved()
    assert (first["brand"], first["on"]) == ("Acme", ["negative", "volume"])
    assert first["page"] == guarded_site.url.rstrip("/")
    assert saved(editor)["addresses"] == [
        {"kind": "slack", "label": first["addresses"][0]["label"]}
    ]

    for keeping in ({}, {"notify": first["notify"]}):
        admin.do("PUT", route, rule | keeping | {"sensitivity": "low"})
        assert (saved()["notify"], saved()["sensitivity"]) == (first["notify"], "low")

    before = saved()
    with web_receiver() as hook, mail_receiver() as mail:
        for wrong, reason in (
            ({"on": ["thunder"]}, "Choose one or more"),
            ({"brand": "Nobody"}, "No brand is named Nobody"),
            ({"on": ["query"], "query": "lost AND"}, "AND"),
            ({"notify": SLACK}, "Expected `array | null`"),
            ({"notify": ["syslog://s3cret"]}, "starts with https://"),
            ({"notify": [f"json://{hook.address}/s3cret"]}, "web.allow_private_urls"),
            ({"notify": [f"mailto://a:s3cret@localhost:{mail.port}"]}, "web.allow_private_urls"),
            ({"page": "javascript:alert(1)"}, "page"),
        ):
            answer = admin.send("PUT", route, rule | wrong)
            assert (answer.status, b"s3cret" in answer.body) == (400, False)
            assert reason in answer.json["error"]
        assert (
            admin.send("POST", "alert-test", {"notify": [f"http://{hook.address}"]}).status == 400
        )
    assert (hook.received, mail.received) == ([], [])
    assert admin.send("PUT", f"{route}?expect=new", rule).status == 409
    assert saved() == before

    admin.do("DELETE", route)
    assert saved() is None
    assert admin.send("DELETE", route).status == 404
    assert admin.send("PUT", route, rule | {"notify": first["notify"]}).status == 400
    assert "s3cret" not in guarded_site.command.log
    admin.do("DELETE", "people/Alert editor")
