import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble import InputError
from ensemble.text import hashing
from ensemble.text.analyser import Analyser, TextSettings
from ensemble.text.lexicon import default_lexicon
from ensemble.text.packed import PackedTexts
from ensemble.text.vectors import bundled_vectors


@pytest.fixture(scope="module")
def plain():
    return Analyser(TextSettings.build(default_lexicon(), bundled_vectors().pieces, 0, False))


def tokens(analyser, text):
    return analyser.analyse([text]).tokens.values.tolist()


@given(st.lists(st.text(st.characters())))
def test_keys_are_the_same_for_one_word_and_for_many(words):
    assert hashing.keys_of(words).tolist() == list(map(hashing.key_of, words))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It ISN’T good", "it is not good"),
        ("isnt can't won´t cannot do n't", "is not can not will not can not do not"),
        ("we'll, I'm", "we ll , i m"),
        ("soooo goooood, looove it!!!!", "so good , love it !!"),
        ("1000 times", "1000 times"),
        ("𝐛𝐚𝐝 𝓫𝓪𝓭 ｂａｄ ʙᴀᴅ ⓑⓐⓓ 🅱🅰🅳 b̶a̶d̶ b\u00ada\u200dd", "bad " * 8),
        ("a &amp; b &amp;lt;3 &#39;c&#x27; &hellip; &bogus;", "a and b <3 c .. and bogus ;"),
        (r"no\u002c it\u2019s \ud83d\udc4d\nok", "no , it s 👍 great ok"),
        (r"isn\'t \"ok\"\tisn\xe2\x80\x99t caf\xe9", "is not ok is not cafe\u0301"),
        ("isnâ€™t cafÃ© ðŸ‘Ž pâte það", "is not cafe\u0301 👎 terrible pa\u0302te það"),
        ("@a_1 @b@c.social @d.bsky.social @e.Never", "@user @user @user @user . never"),
        ("see https://t.co/a1?b=:) www.x.org pic.twitter.com/a acme.com ok", "see ok"),
        ("greathttp://t.co/x bad.Good/bad", "great bad . good / bad"),
        ("#WorstServiceEver #worst_day #iPhone", "# worst service ever # worst day # iphone"),
        ("#badcustomerservice #NEVERAGAIN", "# bad customer service # never again"),
        (":-) :))) (: ^_^ =] :'( ): ;) :D :/ </3", ":) :) :) :) :) :( :( ;) :d :/ </3"),
        ("note:done 10:30 a<30", "note : done 10 : 30 a < 30"),
        ("👍🏽❤️🤦🏻‍♂️", "👍 great ❤ love 🤦 disappointing"),
        ("\U0001fa77\U0001faef🇬🇧", "\U0001fa77 love \U0001faef 🇬🇧"),
        ("well-made - ok…", "well made - ok .."),
        ("Café STRASSE Straße", "cafe\u0301 strasse strasse"),
        ("cafe\u0301", "cafe\u0301"),
        ("Плохо سيء बुरा 좋다", "плохо سيء बुरा 좋다"),
        ("很好ok", "很 好 ok"),
        ("a\x00b \ud83d c\ufffd", "a b c"),
    ],
)
def test_tokens(plain, text, expected):
    assert tokens(plain, text) == [hashing.key_of(word) for word in expected.split()]


def test_accents_tell_words_apart(plain):
    assert tokens(plain, "schön") != tokens(plain, "schon")


def test_a_hashtag_gives_up_its_opinion_after_an_unknown_name(plain):
    assert tokens(plain, "#acmefail")[-1] == hashing.key_of("fail")


def test_negation_reaches_to_the_end_of_its_clause(starter):
    analyser, good = starter.scorer.analyser, hashing.key_of("good")
    assert tokens(analyser, "not very good")[-1] != good
    assert tokens(analyser, "not cheap, good")[-1] == good
    assert tokens(analyser, "not cheap but good")[-1] == good


FRAGMENTS = [*"&#;\\u@.:/'-_()<3 \u200d\ufe0f…ﬃ👍🇬Aa", "amp;", "http", "n't", "ooo", "\\ud83d"]
FRAGMENTS += [*"âðÃ€™", "\\xe2", "\\x80"]
any_text = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join)


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(any_text, max_size=5))
def test_a_text_is_read_alike_whatever_its_neighbours(starter, texts):
    analyser = starter.scorer.analyser
    together = analyser.analyse(texts)
    for text, features, pieces in zip(
        texts, together.features.rows(), together.pieces.rows(), strict=True
    ):
        alone = analyser.analyse([text])
        np.testing.assert_array_equal(features, alone.features.values)
        np.testing.assert_array_equal(pieces, alone.pieces.values)


def test_batches_larger_than_a_chunk_keep_their_order(starter):
    texts = ["love it", "", "hate it " * 20_000, "a table"] * 3 + ["fine"] * 20_000
    together = starter.predict_proba(texts)
    for position in (0, 1, 2, 7, 10, len(texts) - 1):
        np.testing.assert_allclose(together[position], starter.predict_proba([texts[position]])[0])


@pytest.mark.parametrize(
    ("texts", "message"),
    [("one text", r"Pass \[text\]"), (["a", None], "position 1"), (np.array([["a"]]), "a table")],
)
def test_what_is_not_a_list_of_texts_is_refused(starter, texts, message):
    with pytest.raises(InputError, match=message):
        starter.predict_proba(texts)


@pytest.mark.parametrize(
    "texts", [[], [""], ["love it &amp;", "", "hate 😡 \ud83d " * 30_000, "a\0b", "fine"] * 3]
)
def test_packed_texts_score_as_their_strings_do_without_making_them(starter, texts):
    whole = PackedTexts.of(texts)
    packed = PackedTexts(whole.codes.copy(), whole.lengths)
    np.testing.assert_array_equal(starter.predict_proba(packed), starter.predict_proba(texts))
    assert "strings" not in vars(packed)
    assert starter.scorer.analyser.analyse(packed).texts == list(packed) == texts
