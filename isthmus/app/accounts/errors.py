"""Why something was not done, in words for the person who asked."""

from isthmus.app.problems import Problem


class AccountError(Problem):
    def __init__(self, detail: str) -> None:
        super().__init__(422, detail)


class ThrottledError(Problem):
    def __init__(self, seconds: int) -> None:
        detail = f"Too many wrong passwords. Try again in {seconds // 60} minutes."
        super().__init__(429, detail, headers={"Retry-After": str(seconds)})
