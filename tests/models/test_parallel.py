import itertools
import threading

import pytest

from isthmus.models.parallel import AHEAD_PER_THREAD, map_in_order


def test_answers_keep_their_order_although_the_first_ends_last():
    last_ended = threading.Event()

    def work(number):
        if number == 0:
            assert last_ended.wait(30)
        if number == 4:
            last_ended.set()
        return -number

    assert list(map_in_order(work, range(5), threads=2)) == [0, -1, -2, -3, -4]


def test_it_takes_only_a_few_items_ahead_of_its_reader():
    items = itertools.count()
    answers = map_in_order(str, items, threads=2)
    assert next(answers) == "0"
    answers.close()
    assert next(items) == 2 * AHEAD_PER_THREAD


def test_an_error_comes_in_its_place():
    answers = map_in_order(lambda number: 1 / number, [1, 0, 2], threads=2)
    assert next(answers) == 1
    with pytest.raises(ZeroDivisionError):
        next(answers)
