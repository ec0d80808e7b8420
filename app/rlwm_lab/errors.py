"""Why a rule refuses, where that is not bad input. Each message is for whoever asked."""


class NotFound(Exception):
    def __init__(self, message: str = "There is no such page.") -> None:
        super().__init__(message)


class Forbidden(Exception):
    pass


class NotReady(Exception):
    def __init__(self) -> None:
        super().__init__("The results are being computed. Try again in a moment.")
