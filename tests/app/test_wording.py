import pytest

from isthmus.app.wording import of_hundred, percent


@pytest.mark.parametrize(
    ("share", "as_percent", "in_words"),
    [
        (0.0, "<0.1%", "fewer than 1 is"),
        (0.004, "0.4%", "fewer than 1 is"),
        (0.012, "1.2%", "about 1 is"),
        (0.314, "31%", "about 31 are"),
        (0.99, "99%", "about 99 are"),
        (0.996, ">99%", "more than 99 are"),
        (1.0, ">99%", "more than 99 are"),
    ],
)
def test_a_probability_never_reads_as_certain(share, as_percent, in_words):
    assert (percent(share), of_hundred(share)) == (as_percent, in_words)
