from contextlib import closing

from stream.services.web import reservations
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.reservations import Reservations, Reviewer
from stream.settings import load_settings
from tests.support.kafka import wait_until


def test_the_posts_of_somebody_who_has_left_are_free_again(monkeypatch):
    def holders(tab):
        with held.turn(Reviewer("Ana", tab), keep=True) as turn:
            return turn.is_own("post"), turn.is_with_others("post")

    with closing(Noticeboard(load_settings())) as board:
        held = Reservations(board)
        monkeypatch.setattr(reservations, "IDLE_SECONDS", 0)
        with held.turn(Reviewer("Ana", "1"), keep=False) as turn:
            assert turn.hold(["post"]) == ["post"]
        assert (holders("1"), holders("2")) == ((True, False), (False, True))
        board.start()
        wait_until(lambda: holders("2") == (False, False))


def test_of_two_pages_that_hand_out_a_post_in_the_same_moment_one_lets_go():
    board = Noticeboard(load_settings())
    with (
        Reservations(board).turn(Reviewer("Ana", "1"), keep=False) as first,
        Reservations(board).turn(Reviewer("Ben", "1"), keep=False) as second,
    ):
        assert first.hold(["a", "b"]) == ["a", "b"]
        assert second.hold(["b", "c"]) == ["c"]
