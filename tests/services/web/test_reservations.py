from stream.services.web import reservations
from stream.services.web.reservations import Reservations, Reviewer


def test_the_posts_of_somebody_who_has_left_are_free_again(monkeypatch):
    held = Reservations()
    with held.turn(Reviewer("Ana", "1"), keep=False) as (own, _):
        own.add("post")
    with held.turn(Reviewer("Ana", "2"), keep=True) as (own, others):
        assert (own, others) == (set(), {"post"})
    monkeypatch.setattr(reservations, "IDLE_SECONDS", 0)
    with held.turn(Reviewer("Ana", "2"), keep=True) as (_, others):
        assert others == set()
