"""Why a delivery did not happen. These texts are stored, so they quote neither a patient nor the other side."""


class TryAgain(Exception):
    """A refusal counts too, since someone may yet correct the other side's settings."""


class Undeliverable(Exception):
    """It needs a person."""


class NothingToSend(Exception):
    pass
