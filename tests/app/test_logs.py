import json
import logging
import sys

import pytest

from isthmus.app.logs import DiscreetFormatter, JsonFormatter

NAME = "Wilhelmina"


def failure(logger, message, *arguments):
    try:
        raise ValueError(NAME)
    except ValueError:
        return logging.LogRecord(logger, logging.ERROR, "reader.py", 7, message, arguments, sys.exc_info())


@pytest.mark.parametrize("formatter", [DiscreetFormatter(), JsonFormatter()])
def test_neither_a_library_nor_an_error_is_quoted(formatter):
    record = failure("some_library.tags", "Odd name %s", NAME)
    logging.Formatter().format(record)  # As another handler would, which leaves the error's text on the record.

    line = formatter.format(record)

    assert NAME not in line
    assert all(part in line for part in ("some_library.tags", "reader.py, line 7", "ValueError at"))


def test_a_json_line_is_one_line_with_its_fields():
    record = failure("isthmus.worker", "Job %d met an error.", 3)
    record.fields = {"status": 500}

    [line] = JsonFormatter().format(record).splitlines()

    entry = json.loads(line)
    assert (entry["level"], entry["message"], entry["status"]) == ("error", "Job 3 met an error.", 500)
    assert entry["error"].startswith("ValueError at:")
